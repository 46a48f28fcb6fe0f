rule reference_numbers:
    input:
        exhibits=published_files(OUT),
        metrics=published_metrics(),
        traces=expand(TRACE, name=PUBLISHED),
    output:
        published_files(REFERENCE),
        f"{REFERENCE}/metrics.csv",
        f"{REFERENCE}/run.json",
    log:
        f"{LOGS}/reference.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        config=CONFIG.model_dump_json(exclude={"datasets", "results", "slurm"}),
        folder=reference_folder,
        code=code("reference"),
    shell:
        job(
            "reference",
            "--exhibits {input.exhibits:q} --metrics {input.metrics:q} --traces {input.traces:q}"
            " --config {params.config:q} --folder {params.folder:q}",
        )


use rule report as reference_report with:
    input:
        sections=expand(SECTION, name=PUBLISHED),
    output:
        f"{REFERENCE}/report.html",
    log:
        f"{LOGS}/reference-report.log",
    params:
        left_out=unpublished_note(),


rule reference:
    """The results that are kept in the repository."""
    input:
        # The outputs are committed, so without these a fresh clone would have nothing to do.
        rules.reference_numbers.input,
        rules.reference_numbers.output,
        rules.reference_report.output,
