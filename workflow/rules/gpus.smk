# How a job's GPU is asked of SLURM.
import snakemake_executor_plugin_slurm as slurm_plugin
from snakemake_executor_plugin_slurm.utils import set_gres_string


def gpu_options(job):
    """In place of the plugin's, which refuses a type that SLURM allows, such as v100-32."""
    count, model = job.resources.get("gpu"), job.resources.get("gpu_model")
    if not model:
        return set_gres_string(job)
    gres = job.resources.get("gres")
    options = [f"--gres={gres}"] * bool(gres) + [f"--gpus={model}:{count}"] * bool(count)
    return f" {shlex.join(options)}"


slurm_plugin.set_gres_string = gpu_options

if workflow.global_resources.get("gpu").value == 0:
    CONFIG = CONFIG.model_copy(update={"slurm": CONFIG.slurm.without_gpus()})
