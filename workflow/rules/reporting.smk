TEMPLATE = "workflow/resources/report.html"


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
        expand(SECTION, name=PLAN.reported),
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
        chapters=lambda w: chapters(PLAN.reported),
        preset=CONFIG.label,
        notes=[CONFIG.summary, *PLAN.left_out],
        code=code_of("report.py"),
    script:
        "../scripts/report.py"


rule publish:
    """Keep one experiment's tables and figures in the repository, and draw their report anew."""
    input:
        originals=lambda w: published_files(PLAN.published[w.experiment]),
        metrics=lambda w: metrics_behind(PLAN.published[w.experiment]),
        traces=lambda w: expand(TRACE, name=PLAN.published[w.experiment]),
        template=TEMPLATE,
    output:
        receipt=RECEIPT,
    log:
        f"{LOGS}/publish-{{experiment}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        folder=lambda w, output: f"{REFERENCE}/{w.experiment}",
        about=lambda w: {
            "title": PLAN.titles[w.experiment],
            "names": PLAN.published[w.experiment],
            "preset": CONFIG.label,
            "config": CONFIG.model_dump(mode="json", exclude={"datasets", "results", "slurm"}),
        },
        order=[each.name for each in PLAN.experiments if each.specs and each.in_all],
        code=code_of("publish.py"),
    script:
        "../scripts/publish.py"


rule reference:
    """Publish every experiment that the configuration chooses."""
    input:
        expand(RECEIPT, experiment=PLAN.published),


# The configuration names the experiments, tables and figures, and to Snakemake only a rule's name
# is a target. So each gets a rule that does nothing but ask for its files.
for target, names in PLAN.targets.items():

    rule:
        name:
            target
        input:
            spec_files(names),
            expand(TRACE, name=names),
            comparisons_of([target]),


for experiment in PLAN.published:

    rule:
        name:
            f"publish-{experiment}"
        input:
            RECEIPT.format(experiment=experiment),
