rule dataset_explain:
    """`dsi explain` on a dataset of the configuration. An interrupted job goes on."""
    input:
        dataset_files,
    output:
        report=f"{DATASET}/report.html",
        others=[f"{DATASET}/{name}" for name in ("scores.csv", "checks.json", "model.safetensors")],
    log:
        f"{DATASET}/explain.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.dataset_job.threads
    resources:
        **request(CONFIG.dataset_job, CONFIG.slurm, gpu=True),
    params:
        arguments=dataset_arguments,
        contents=dataset_contents,
        code=code("dataset_explain"),
    shell:
        job("dataset_explain", "--arguments {params.arguments:q} --report {output.report:q}")


rule datasets:
    """Your own recordings."""
    input:
        expand(rules.dataset_explain.output.report, dataset=CONFIG.datasets),
