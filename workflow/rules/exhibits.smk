rule table:
    input:
        exhibit_inputs,
    output:
        csv=shown(f"{OUT}/tables/{{name}}.csv", "table"),
        markdown=f"{OUT}/tables/{{name}}.md",
        latex=f"{OUT}/tables/{{name}}.tex",
        section=SECTION,
        trace=shown(TRACE, "provenance"),
    log:
        f"{LOGS}/{{name}}.log",
    wildcard_constraints:
        name=exhibits_of_kind(TableSpec),
    priority: 2
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        spec=exhibit_spec,
        code=code("table"),
    shell:
        job(
            "table",
            "--spec - <<< {params.spec:q} --csv {output.csv:q} --markdown {output.markdown:q}"
            " --latex {output.latex:q} --section {output.section:q} --trace {output.trace:q}",
        )


rule figure:
    input:
        exhibit_inputs,
    output:
        png=shown(f"{OUT}/figures/{{name}}.png", "figure"),
        pdf=f"{OUT}/figures/{{name}}.pdf",
        section=SECTION,
        trace=shown(TRACE, "provenance"),
    log:
        f"{LOGS}/{{name}}.log",
    wildcard_constraints:
        name=exhibits_of_kind(FigureSpec),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        spec=exhibit_spec,
        job=figure_job,
        code=figure_code,
    shell:
        job(
            "{params.job}",
            "--spec - <<< {params.spec:q} --png {output.png:q} --pdf {output.pdf:q}"
            " --section {output.section:q} --trace {output.trace:q}",
        )


rule report:
    """One self-contained page with every table and figure."""
    input:
        files=exhibit_files(REPORTED),
        sections=expand(SECTION, name=REPORTED),
    output:
        f"{OUT}/report.html",
    log:
        f"{LOGS}/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        preset=CONFIG.label,
        summary=CONFIG.summary,
        left_out=LEFT_OUT,
        code=code("report"),
        template=resource_digest("reporting/report.html"),
    shell:
        job(
            "report",
            "--sections {input.sections:q} --preset {params.preset:q} --summary={params.summary:q}"
            " --left-out {params.left_out:q} --output {output:q}",
        )


# A named target for each experiment, and for each table and figure.
for target, names in TARGETS.items():

    rule:
        name:
            target
        input:
            exhibit_files(names),
