"""Rules for whether this Kubernetes cluster can run the stack."""

from slurm_components.checks.facts import Facts
from slurm_components.checks.rule import Problems, live_error, only
from slurm_components.model.site import Site


@live_error
@only("slinky")
def admission_unavailable(site: Site, facts: Facts) -> Problems:
    """The cluster lacks the mechanism that would take privilege from unprivileged workers."""
    wanted = site.cluster.admission
    if site.unprivileged and facts.admission is not None and wanted not in facts.admission:
        remedy = "It has none: enable MutatingAdmissionPolicy or install Kyverno, and name it in cluster.admission."
        if facts.admission:
            remedy = f"Set cluster.admission to one that it has: {', '.join(facts.admission)}."
        problem = f"NodeSet {site.unprivileged[0]!r} needs {wanted!r}, which this Kubernetes cluster does not serve"
        yield ("cluster", "admission"), problem, remedy
