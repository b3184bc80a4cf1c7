"""Which workers are close to each other."""

from typing import Annotated, Self

from pydantic import model_validator

from slurm_components.model.base import Model, invalid
from slurm_components.model.values import WORD, CommaList, HostList, LabelKey, Positive, Word, matching

SwitchPath = Annotated[str, matching(rf"{WORD}(/{WORD})*", "names joined by '/', such as spine-1/leaf-a")]


class Topology(Model):
    """Has Slurm keep each job's nodes close together. Give one of `switches`, `blocks` and `labels`."""

    switches: dict[SwitchPath, HostList] = {}
    """Each leaf switch, after the switches above it, with its nodes: `{spine-1/leaf-a: "h100-[0-15]"}`."""
    blocks: dict[Word, HostList] = {}
    """Each block, such as an NVLink domain, with its nodes."""
    labels: CommaList[LabelKey] = []
    """The machines' labels that name their switches, the topmost first. Or one label, with `block_sizes`."""
    block_sizes: CommaList[Positive] = []
    """The nodes in one block, and then in each larger group of blocks. Required for blocks."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [name for name in ("switches", "blocks", "labels") if getattr(self, name)]
        if len(given) != 1:
            raise invalid(
                f"topology has {' and '.join(given) or 'nothing'}", "Give one of switches, blocks and labels."
            )
        if self.blocks and not self.block_sizes:
            raise invalid("blocks have no size", "Add block_sizes, such as [18].")
        if self.block_sizes and (self.switches or len(self.labels) > 1):
            raise invalid("blocks have only one level", "Remove block_sizes, or give blocks or a single label.")
        for smaller, larger in zip(self.block_sizes, self.block_sizes[1:], strict=False):
            if larger % smaller or larger == smaller or (larger // smaller).bit_count() != 1:
                raise invalid(f"block size {larger} is not {smaller} times a power of two", f"Use {2 * smaller}.")
        for leaf in self.switches:
            if any(other.startswith(f"{leaf}/") for other in self.switches):
                raise invalid(f"switch {leaf!r} has both nodes and switches below it", "Give its nodes a leaf switch.")
        return self
