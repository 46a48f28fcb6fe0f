// Each module draws its own part of the page, and follows the state.
import "downloads";
import "findings";
import "keys";
import "screens";
import "timeline";
import { labelling, overview, rows } from "data";
import { $, isNarrow } from "dom";
import { finish } from "player";
import { outcomeOf } from "review";
import { followAddress, on } from "state";

// On a narrow screen, the player may be out of sight of what opened an episode.
on(["opened"], () => {
  if (isNarrow() && document.activeElement !== $("#search")) requestAnimationFrame(() => $("#player").scrollIntoView());
});
history.scrollRestoration = "manual";

const listed = overview.order.map((index) => rows[index]);
const unlabelled = labelling && listed.find((row) => outcomeOf(row) === null);
followAddress(unlabelled || listed[0]);
if (labelling && !unlabelled) finish();
