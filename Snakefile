from snakemake.utils import min_version

min_version("9.27")


configfile: "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/detectors.smk"
include: "workflow/rules/gridworld.smk"
include: "workflow/rules/pong.smk"
include: "workflow/rules/retraining.smk"
include: "workflow/rules/mujoco.smk"
include: "workflow/rules/benchmark.smk"
include: "workflow/rules/exhibits.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/reference.smk"


onstart:
    drop_default_rate_limit()


rule all:
    """Every experiment with the report, and your datasets."""
    default_target: True
    input:
        rules.datasets.input,
        report=rules.report.output,
    message:
        " ".join(["The report is {input.report}.", *LEFT_OUT])
