"""Which Q-network an agent has. A weights file carries this, so that it can be played by itself."""

import msgspec

from dqn_tui.config.settings import PluginHashes, Settings, Value


class Architecture(msgspec.Struct, frozen=True, kw_only=True):
    """The defaults are those of Mnih et al. 2015."""

    actions: int
    stack: int = 4
    network: str = "nature"
    head: str = "scalar"
    dueling: bool = False
    shared_stream: bool = False
    noisy: bool = False
    centred_input: bool = False
    part_settings: dict[str, Value] = {}  # one that is absent has its default
    plugins: PluginHashes = ()

    @classmethod
    def of(cls, settings: Settings, actions: int) -> Architecture:
        return cls(
            actions=actions,
            stack=settings.frame_stack,
            network=settings.network,
            head=settings.head,
            dueling=settings.dueling,
            shared_stream=settings.shared_stream,
            noisy="noise_scale" in settings.part_settings,
            centred_input=settings.centred_input,
            part_settings=settings.part_settings,
            plugins=settings.plugins,
        )
