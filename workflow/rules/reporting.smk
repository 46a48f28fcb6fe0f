TEMPLATE, SMALL_FORMATS = "workflow/resources/report.html", ("csv", "md", "png")
UNPUBLISHED = ", ".join(name for name in PLAN.reported if name not in PLAN.published)


rule table:
    """Summarise metrics over seeds, and judge the paper's claims by them."""
    input:
        lambda w: PLAN.specs[w.name].files,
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
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        spec=lambda w: plain(PLAN.specs[w.name]),
        code=code_of("table.py"),
    script:
        "../scripts/table.py"


rule figure:
    """Draw scores, learning curves or a table's numbers."""
    input:
        lambda w: PLAN.specs[w.name].files,
    output:
        png=shown(f"{OUT}/figures/{{name}}.png", "figure"),
        pdf=f"{OUT}/figures/{{name}}.pdf",
        section=SECTION,
        trace=shown(TRACE, "provenance"),
    log:
        f"{LOGS}/{{name}}.log",
    wildcard_constraints:
        name=one_of(PLAN.specs.keys() - TABLES),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        spec=lambda w: plain(PLAN.specs[w.name]),
        code=code_of("figure.py"),
    script:
        "../scripts/figure.py"


rule report:
    """Put every table and figure on one page."""
    input:
        spec_files(PLAN.reported),
        sections=expand(SECTION, name=PLAN.reported),
        template=TEMPLATE,
    output:
        page=f"{OUT}/report.html",
    log:
        f"{LOGS}/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        page=page(PLAN.left_out, record="provenance/NAME.json"),
        code=code_of("report.py"),
    script:
        "../scripts/report.py"


rule publish_numbers:
    """Copy the chosen tables and figures, with the numbers and the run behind them."""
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
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        config=CONFIG.model_dump(mode="json", exclude={"datasets", "results", "slurm"}),
        code=code_of("publish_numbers.py"),
    script:
        "../scripts/publish_numbers.py"


rule publish_report:
    """Put them on one page."""
    input:
        sections=expand(SECTION, name=PLAN.published),
        template=TEMPLATE,
    output:
        page=f"{REFERENCE}/report.html",
    log:
        f"{LOGS}/reference-report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        page=page([f"Not part of this run: {UNPUBLISHED}."] * bool(UNPUBLISHED), record="run.json"),
        code=code_of("report.py"),
    script:
        "../scripts/report.py"


rule reference:
    """The results that are kept in the repository."""
    input:
        # The outputs are committed, so without these a fresh clone would have nothing to do.
        rules.publish_numbers.input,
        rules.publish_numbers.output,
        rules.publish_report.output,


# The configuration names the experiments, tables and figures, and to Snakemake only a rule's name
# is a target. So each gets a rule that does nothing but ask for its files.
for target, names in PLAN.targets.items():

    rule:
        name:
            target
        input:
            spec_files(names),
            expand(TRACE, name=names),
