# Where jobs run, and what they ask of the scheduler.
import os
import shlex

ENVIRONMENT = f"../../envs/{CONFIG.conda_environment}.yaml"
HAS_GPUS = workflow.global_resources.get("gpu").value != 0


def request(size_of, gpu):
    """A rule's `resources`, under the names that Snakemake's SLURM plugin reads."""
    slurm, on_gpu = CONFIG.slurm, gpu and HAS_GPUS

    def growing(key, most):
        return lambda w, attempt: min(getattr(size_of(w), key) * attempt, most or sys.maxsize)

    site = {
        "slurm_account": slurm.account,
        "slurm_partition": (on_gpu and slurm.gpu_partition) or slurm.partition,
        "gpu_model": on_gpu and slurm.gpu_type,
    }
    return {
        "gpu": int(gpu),
        "mem_mb": growing("mem_mb", slurm.max_mem_mb),
        "runtime": growing("runtime", slurm.max_runtime),
        **{name: value for name, value in site.items() if value},
    }


LOCAL_JOB = {"gpu": 0, "mem_mb": 1500}
CPU_JOB = request(lambda w: CONFIG.cpu_job, gpu=False)
GPU_JOB = request(lambda w: CONFIG.training_job, gpu=True)
A3C_JOB = request(lambda w: CONFIG.pong.a3c_job, gpu=False)
DQN_JOB = request(lambda w: dqn_of(w).config.dqn_job, gpu=True)
DATASET_JOB = request(lambda w: CONFIG.dataset_job, gpu=True)


def drop_default_rate_limit():
    """Under one, each finished job leaves the scheduler another wake-up every second.

    A hundred jobs into a run, that keeps a core busy. No option says "no limit", and with a long
    timespan Snakemake would take that long to exit. A limit that the user chose stays.
    """
    limit = workflow.scheduler.job_rate_limiter
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


# Snakemake puts this path unquoted into its commands. From the checkout, it may have no space.
if " " in sys.executable:
    sys.executable = os.path.relpath(sys.executable)

# The SLURM plugin's check of `gpu_model` allows no hyphen, though SLURM does, as in v100-32.
if "-" in (CONFIG.slurm.gpu_type or ""):
    import snakemake_executor_plugin_slurm as slurm_plugin
    from snakemake_executor_plugin_slurm.utils import set_gres_string

    def gpu_options(job):
        count, model, gres = map(job.resources.get, ("gpu", "gpu_model", "gres"))
        if not model:
            return set_gres_string(job)
        options = [f"--gres={gres}"] * bool(gres) + [f"--gpus={model}:{count}"] * bool(count)
        return f" {shlex.join(options)}"

    slurm_plugin.set_gres_string = gpu_options
