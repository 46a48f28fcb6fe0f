// Each module draws its own part of the page, and follows the state.
import "downloads";
import "findings";
import "keys";
import "screens";
import "timeline";
import { overview, rows } from "data";
import { $ } from "dom";
import { outcomeOf } from "review";
import { followAddress, on } from "state";

const listed = overview.order.map((index) => rows[index]);
followAddress((overview.labelling && listed.find((row) => outcomeOf(row) === null)) || listed[0]);

// On a narrow screen, the player may be out of sight of what opened an episode.
on(["row"], () => { if (document.activeElement !== $("#search")) $("#title").scrollIntoView({ block: "nearest" }); });
