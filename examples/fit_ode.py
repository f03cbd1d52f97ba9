"""Recovers the rates of a predator-prey model from noisy counts, through an adaptive-step solver.

The whole step of the fit is one static function. How many steps the solver tries, and which it
accepts, changes with the rates; gradients flow back through the accepted ones.
"""

import argparse

import ambi
from ambi import nn, optim

TRUE_RATES = [1.1, 0.4, 0.1, 0.4]
TOLERANCE = 1e-4


def slope(y, rates):
    """The Lotka-Volterra equations."""
    prey, predators = y
    births, hunting, feeding, deaths = rates
    return y * ambi.stack([births - hunting * predators, feeding * prey - deaths])


def try_step(y, h, rates):
    """A step of the Bogacki-Shampine method, and the size of its error."""
    k1 = slope(y, rates)
    k2 = slope(y + h / 2 * k1, rates)
    k3 = slope(y + h * 3 / 4 * k2, rates)
    proposal = y + h * (2 * k1 + 3 * k2 + 4 * k3) / 9
    error = h * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * slope(proposal, rates)) / 72
    return proposal, abs(error).max().item()


def solve(y, times, rates):
    """The solution at each of `times`, from `y` at time 0, and the number of steps tried."""
    t, h, tries, path = 0.0, 0.1, 0, []
    for end in times:
        while (left := end.item() - t) > 1e-9:
            h = min(h, left)
            proposal, error = try_step(y, h, rates)
            if error <= TOLERANCE:
                t, y = t + h, proposal
            h *= min(4.0, max(0.2, 0.9 * (TOLERANCE / (error + 1e-12)) ** (1 / 3)))
            tries += 1
            assert tries < 10_000, "the solver is stuck"
        path.append(y)
    return ambi.stack(path), tries


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300)
    steps = parser.parse_args().steps

    ambi.random.seed(0)
    start, times = ambi.asarray([6.0, 2.0]), ambi.linspace(0.2, 8, 40)
    counts, _ = solve(start, times, ambi.asarray(TRUE_RATES))
    counts = counts * ambi.exp(ambi.random.normal(0, 0.02, size=counts.shape))

    log_rates = nn.Parameter(ambi.log(ambi.asarray([0.8, 0.3, 0.2, 0.6])))
    optimizer = optim.Adam([log_rates], lr=0.05, betas=(0.9, 0.99))

    @ambi.to_static
    def step():
        path, tries = solve(start, times, ambi.exp(log_rates))
        loss = (ambi.log(path / counts) ** 2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss, tries

    for number in range(steps):
        loss, tries = step()
        if number % 50 == 0:
            print(f"step {number}: loss {loss.item():.5f}, with {tries} steps of the solver")
    print("fitted rates:", *(f"{rate:.3f}" for rate in ambi.exp(log_rates).tolist()))
    print("true rates:  ", *(f"{rate:.3f}" for rate in TRUE_RATES))
    print(f"captures: {step.capture_count}")


if __name__ == "__main__":
    main()
