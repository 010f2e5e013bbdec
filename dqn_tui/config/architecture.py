"""Which network an agent has. A weights file carries this, so that it needs no settings."""

import msgspec

from dqn_tui.config.settings import NetworkKind, Settings


class Architecture(msgspec.Struct, frozen=True, kw_only=True):
    """The defaults are those of Mnih et al. 2015."""

    kind: NetworkKind = "nature"
    actions: int
    stack: int = 4
    dueling: bool = False
    streams: int = 1  # of 512 hidden units
    atoms: int = 1  # more than one makes the head categorical
    value_limit: float = 10.0
    noisy: bool = False
    layer_norm: bool = False
    centred_input: bool = False

    @classmethod
    def of(cls, settings: Settings, actions: int) -> Architecture:
        two_streams = settings.dueling and settings.network == "nature" and not settings.shared_stream
        return cls(
            kind=settings.network,
            actions=actions,
            stack=settings.frame_stack,
            dueling=settings.dueling,
            streams=2 if two_streams else 1,
            atoms=settings.atoms if settings.categorical else 1,
            value_limit=settings.value_limit,
            noisy=settings.noisy,
            layer_norm=settings.layer_norm,
            centred_input=settings.centred_input,
        )
