"""STP-ME in plain, slow Python, written from the paper and docs/stpme.md. Tests compare the product with it."""

import math
from collections import Counter

SMOOTHING_TRIPS = 4


def tile(lon, lat, level):
    """A cell's id, by halving the Mercator map level by level."""
    x, y, cell = lon / 360 + 0.5, 0.5 + math.asinh(math.tan(math.radians(lat))) / (2 * math.pi), 1
    for _ in range(level):
        (east, x), (north, y) = divmod(2 * x, 1), divmod(2 * y, 1)
        cell = 4 * cell + 2 * int(north) + int(east)
    return cell


def level_of(cell):
    return cell.bit_length() // 2


def sigp(points, d, n, coarsest, finest):
    """Alg. 1 and 2: the number of points in each cell."""
    fitting = [level for level in range(coarsest, finest + 1) if len({tile(*p, level) for p in points}) <= d * d]

    def partition(cell, among):
        inside = [point for point in among if tile(*point, level_of(cell)) == cell]
        if len(inside) < n or level_of(cell) == finest:
            return {cell: len(inside)}
        return {leaf: count for child in range(4) for leaf, count in partition(4 * cell + child, inside).items()}

    starts = {tile(*point, max(fitting, default=coarsest)) for point in points}
    return {leaf: count for start in starts for leaf, count in partition(start, points).items()}


def cell_in(grid, fix):
    finest = tile(fix["lon"], fix["lat"], 24)
    return next((finest >> 2 * up for up in range(25) if finest >> 2 * up in grid), None)


def steps_of(grid, traj, zone):
    """Eq. 3: (cell, timeslot, seconds since the start) for each change of cell."""
    steps = []
    for fix in traj:
        cell, local = cell_in(grid, fix), fix["ts"].astimezone(zone)
        if cell and (not steps or steps[-1][0] != cell):
            slot = local.hour // 2 + 12 * (local.weekday() >= 5)
            steps.append((cell, slot, (fix["ts"] - traj[0]["ts"]).total_seconds()))
    return steps


def lz_entropy(items):
    """Eq. 4."""
    items, total = list(items), 0
    for k in range(1, len(items)):
        length = 1
        while k + length <= len(items) and any(
            items[start : start + length] == items[k : k + length] for start in range(k - length + 1)
        ):
            length += 1
        total += length / math.log2(k + 1)
    return len(items) / total if total else 0.0


def synthesize(sequences):
    """Alg. 3, comparing each stretch with every stretch of every sequence; None where nothing changes."""

    def stretches(steps, start):
        for stretch in (steps[start : start + size] for size in (3, 4) if start + size <= len(steps)):
            cells = [cell for cell, _, _ in stretch]
            if cells.count(cells[0]) == cells.count(cells[-1]) == 1:
                yield (cells[0], cells[-1]), round(lz_entropy(cells), 9), stretch

    offered = [offer for steps in sequences for start in range(len(steps)) for offer in stretches(steps, start)]

    def improved(steps):
        if not steps:
            return []
        for ends, entropy, own in stretches(steps, 0):
            rivals = [(e, other[-1][2] - other[0][2], other) for crossing, e, other in offered if crossing == ends]
            least, seconds, best = min(rivals, key=lambda rival: rival[:2])
            if least < entropy:
                pace = (own[-1][2] - own[0][2]) / seconds
                spliced = [(cell, own[0][1], own[0][2] + (at - best[0][2]) * pace) for cell, _, at in best[:-1]]
                return spliced + improved(steps[len(own) - 1 :])
        return steps[:1] + improved(steps[1:])

    return [made if (made := improved(steps)) != steps else None for steps in sequences]


def entropy(users):
    """Eq. 5 and 6, from the user of each visit."""
    return -sum(count / len(users) * math.log(count / len(users)) for count in Counter(users).values())


def probabilities(transitions, visits, weights, state, top_level):
    """Eq. 8 to 10 with back-off. A transition is ((timeslot, previous cell, cell), cell reached)."""
    slot, previous, cell = state
    prior = {to: (visits.count(to) + 0.5) * weight for to, weight in weights.items()}
    chances = {to: value / sum(prior.values()) for to, value in prior.items()}
    cells = {here for (_, _, here), _ in transitions}
    ancestors = [cell >> 2 * up for up in range(level_of(cell) - top_level, -1, -1)]
    tests = [lambda s, a=a: s[2] >> 2 * max(level_of(s[2]) - level_of(a), 0) == a for a in ancestors]
    tests += [lambda s: s[1:] == (previous, cell), lambda s: s == (slot, previous, cell)] * (cell in cells)
    for test in tests:
        if seen := Counter(to for source, to in transitions if test(source)):
            smoothing = SMOOTHING_TRIPS * sum(weights[to] for to in seen)
            total = sum(weights[to] * count for to, count in seen.items()) + smoothing
            chances = {to: (weights[to] * seen[to] + smoothing * chance) / total for to, chance in chances.items()}
    return chances
