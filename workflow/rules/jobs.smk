# A rule with a fixed name is one of these three, with its own files and its own `call`.
rule local_job:
    log:
        f"{LOGS}/job.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        files=job_files,
    shell:
        COMMAND


use rule local_job as cpu_job with:
    localrule: False
    threads: CONFIG.cpu_job.threads
    resources:
        **request(CONFIG.cpu_job, CONFIG.slurm, gpu=False),


use rule cpu_job as gpu_job with:
    threads: CONFIG.training_job.threads
    resources:
        **request(CONFIG.training_job, CONFIG.slurm, gpu=True),
