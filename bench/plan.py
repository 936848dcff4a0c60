from dataclasses import dataclass

from bench import inputs


@dataclass
class Plan:
    """What the command line asked for."""

    model_names: list[str]
    sizes: list[tuple[int, int]]
    threads: list[int]
    peers: list[str]  # Weedsight first
    quick: bool

    @property
    def rounds(self) -> int:
        return 3 if self.quick else 11

    def models(self) -> list[inputs.Model]:
        return [inputs.load_model(name) for name in self.model_names]

    def last_model(self) -> inputs.Model:
        """For the sections that take only one."""
        return inputs.load_model(self.model_names[-1])
