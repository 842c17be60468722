"""The update of allele counts that are not observed: those of pools and of genotype likelihoods.

Both likelihoods are sums of terms w₁(k₁) w₀(k₀) w(n − k₁ − k₀) α^k₁ (1 − α)^k₀, so given (k₁, k₀) every other
update is the one for plain counts. For each population a chain holds, in three rows each:

- `tables`: where log w₁, log w₀ and log w start in `Model.weights`;
- `limits`: the largest k₁, the largest k₀, and n;
- `strides`: the size of a step that trades k₁ for k₀, that of a step in their sum, and k₁'s share of it.
"""

from baypass_core.kernels.arithmetic import IMPOSSIBLE, TINY, clip, log, magnitude, maximum, minimum
from baypass_core.kernels.compiler import inlined, subroutine
from baypass_core.kernels.lanes import Floats, look_up, to_float, to_word, where
from baypass_core.kernels.random import stride, uniform
from baypass_core.kernels.state import Chains, Model, Work


@inlined
def log_weight(model: Model, chain: Chains, j: int, first: Floats, second: Floats) -> Floats:
    """log w₁(k₁) w₀(k₀) w(n − k₁ − k₀) of population j, for the latent counts `first` and `second`."""
    unseen = chain.limits[3 * j + 2] - first - second
    return (
        look_up(model.weights, chain.tables[3 * j] + to_word(first))
        + look_up(model.weights, chain.tables[3 * j + 1] + to_word(second))
        + look_up(model.weights, chain.tables[3 * j + 2] + to_word(unseen))
    )


@inlined
def nearest(x: Floats) -> Floats:
    """The nearest whole number, with halves rounded away from zero."""
    return to_float(to_word(x + where(x < 0.0, -0.5, 0.5)))


@inlined
def log_power(copies: Floats, added: Floats, share: Floats) -> Floats:
    """The change in log shareᶜᵒᵖⁱᵉˢ as copies are added. An allele that is lost has none to add."""
    return added * log(clip(share, TINY, 1.0)) - IMPOSSIBLE * (copies + added) * minimum(share, 0.0)


@subroutine
def update_latent_counts(model: Model, chain: Chains, work: Work, trade: bool) -> None:
    """One Metropolis step in each population, along the first or the second of two near-independent axes."""
    for j in range(len(model.hidden)):
        if not model.hidden[j]:
            continue
        first, second, x = chain.first[j], chain.second[j], chain.frequency[j]
        trading, summing, share = chain.strides[3 * j], chain.strides[3 * j + 1], chain.strides[3 * j + 2]
        # An axis along which the counts cannot move has a stride of zero, and gives its turn to the other.
        trades = (trading > 0.0) if trade else (summing <= 0.0)
        step = stride(chain.random) * where(trades, trading, summing)
        step = nearest(where(step < 0.0, -1.0, 1.0) * maximum(magnitude(step), 1.0))
        # Rounding at random lets the rarer allele take its share of small steps too.
        to_first = where(trades, step, nearest(step * share + uniform(chain.random) - 0.5))
        to_second = where(trades, -step, step - to_first)

        new_first, new_second = first + to_first, second + to_second
        inside = (minimum(new_first, new_second) >= 0.0) & (new_first + new_second <= chain.limits[3 * j + 2])
        inside &= (new_first <= chain.limits[3 * j]) & (new_second <= chain.limits[3 * j + 1])
        new_first, new_second = where(inside, new_first, first), where(inside, new_second, second)
        weight = log_weight(model, chain, j, new_first, new_second)
        gain = weight - work.weight[j] + log_power(first, to_first, x) + log_power(second, to_second, 1.0 - x)
        accepted = log(uniform(chain.random)) < gain
        chain.first[j], chain.second[j] = (
            where(accepted, new_first, first),
            where(accepted, new_second, second),
        )
        work.weight[j] = where(accepted, weight, work.weight[j])
