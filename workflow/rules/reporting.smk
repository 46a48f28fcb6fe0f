SPEC = lambda wildcards: PLAN.specs[wildcards.name]
PAGE = {"preset": CONFIG.label, "summary": CONFIG.summary}
PAGE["experiments"] = {name: each.title for each in PLAN.experiments for name in each.specs}
PAGE["template"] = resource_digest("pipeline/reporting/report.html")
REFERENCE, SMALL_FORMATS = f"{RESULTS}/reference", ("csv", "md", "png")
UNPUBLISHED = ", ".join(name for name in PLAN.reported if name not in PLAN.published)


use rule local_job as table with:
    input:
        lambda wildcards: SPEC(wildcards).files,
    output:
        csv=shown(f"{OUT}/tables/{{name}}.csv", "table"),
        markdown=f"{OUT}/tables/{{name}}.md",
        latex=f"{OUT}/tables/{{name}}.tex",
        section=SECTION,
        trace=shown(TRACE, "provenance"),
    log:
        f"{LOGS}/{{name}}.log",
    wildcard_constraints:
        name=one_of(TABLES),
    priority: 2
    params:
        call=call("draw.table", table=SPEC),


use rule table as figure with:
    output:
        png=shown(f"{OUT}/figures/{{name}}.png", "figure"),
        pdf=f"{OUT}/figures/{{name}}.pdf",
        section=SECTION,
        trace=shown(TRACE, "provenance"),
    wildcard_constraints:
        name=one_of(PLAN.specs.keys() - TABLES),
    priority: 0
    params:
        call=call("draw.figure", spec=SPEC),


use rule local_job as report with:
    input:
        spec_files(PLAN.reported),
        sections=expand(SECTION, name=PLAN.reported),
    output:
        output=f"{OUT}/report.html",
    log:
        f"{LOGS}/report.log",
    params:
        call=call("draw.report", left_out=PLAN.left_out, record="provenance/NAME.json", **PAGE),


# A named target for each experiment, and for each table and figure.
for target, names in PLAN.targets.items():

    rule:
        name:
            target
        input:
            spec_files(names),
            expand(TRACE, name=names),


use rule local_job as reference_numbers with:
    input:
        originals=spec_files(PLAN.published, OUT, SMALL_FORMATS),
        metrics=sorted({f for n in PLAN.published if n in TABLES for f in PLAN.specs[n].files}),
        traces=expand(TRACE, name=PLAN.published),
    output:
        copies=spec_files(PLAN.published, REFERENCE, SMALL_FORMATS),
        numbers=f"{REFERENCE}/metrics.csv",
        record=f"{REFERENCE}/run.json",
    log:
        f"{LOGS}/reference.log",
    params:
        call=call(
            "draw.reference", config=CONFIG.model_dump(exclude={"datasets", "results", "slurm"})
        ),


use rule local_job as reference_report with:
    input:
        sections=expand(SECTION, name=PLAN.published),
    output:
        output=f"{REFERENCE}/report.html",
    log:
        f"{LOGS}/reference-report.log",
    params:
        call=call(
            "draw.report",
            left_out=[f"Not part of this run: {UNPUBLISHED}."] * bool(UNPUBLISHED),
            record="run.json",
            **PAGE,
        ),


rule reference:
    """The results that are kept in the repository."""
    input:
        # The outputs are committed, so without these a fresh clone would have nothing to do.
        rules.reference_numbers.input,
        rules.reference_numbers.output,
        rules.reference_report.output,
