"""Cosine-annealed Adam."""

import keras


def cosine_adam(
    steps: int,
    learning_rate: float = 1e-3,
    final_learning_rate: float = 1e-6,
    warmup_steps: int | None = None,
    weight_decay: float = 0.02,
) -> keras.optimizers.Optimizer:
    """Adam whose rate climbs to `learning_rate`, then falls along a cosine to `final_learning_rate` at `steps`.

    The warm-up is a tenth of the steps, and at most 200, unless given. Weight decay is decoupled and touches kernels
    only. The MEL-YOLO paper's optimiser is `cosine_adam(steps, 1e-4, warmup_steps=0, weight_decay=0)`.
    """
    warmup = min(200, steps // 10) if warmup_steps is None else warmup_steps
    schedule = keras.optimizers.schedules.CosineDecay(
        initial_learning_rate=learning_rate / (warmup + 1),
        decay_steps=max(1, steps - warmup),
        alpha=final_learning_rate / learning_rate,
        warmup_target=learning_rate if warmup else None,
        warmup_steps=warmup,
    )
    optimizer = keras.optimizers.Adam(schedule, beta_2=0.99, weight_decay=weight_decay or None, global_clipnorm=10.0)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer
