from snakemake.utils import min_version

min_version("9.27")


configfile: "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/policies.smk"
include: "workflow/rules/episodes.smk"
include: "workflow/rules/detectors.smk"
include: "workflow/rules/baselines.smk"
include: "workflow/rules/attacks.smk"
include: "workflow/rules/measures.smk"
include: "workflow/rules/retraining.smk"
include: "workflow/rules/reporting.smk"


onstart:
    drop_default_rate_limit()


rule all:
    """Every experiment with the report, and your datasets."""
    default_target: True
    input:
        rules.datasets.input,
        comparisons_of(PLAN.in_all),
        report=rules.report.output,
    message:
        " ".join(["The report is {input.report}.", *PLAN.left_out])
