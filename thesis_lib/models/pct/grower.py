"""The compiled kernel that grows a tree, depth first.

A node has weighted rows and a *listing*: sorted columns, as in `Columns`, that cover at least
those rows. Filtering a listing keeps it sorted, so nothing is sorted again. A node that tries most
inputs filters all columns into a listing of its own. One that tries few, as in a forest, borrows an
ancestor's and filters only those.

There are two searches for a column's best test. `_best_cut` serves the common case, variance
with nothing missing, from the length of one running vector. `_search_values` and `_search_subsets`
serve every case from tallies, which they score once for each distinct value.

Ties: a test must beat the best so far by `MARGIN`. Inputs are tried in order and thresholds from
high to low, so the earlier input and the higher threshold win.
"""

from math import inf, isnan, log2, nan
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..compiled import kernel
from .layout import GAIN_RATIO, LEAF, TINY, VARIANCE, Columns, Outputs, Rules, Tests

# No kernel allocates, so none needs reference counts, which cost more than a short column's scan.
step = register_jitable(_nrt=False, error_model="numpy", fastmath={"contract"})

MARGIN = 1e-6
LEAST_VARIANCE, LEAST_GAIN = 1e-9, 1e-6
ABSENT = 2**32 - 1
MODULUS, MULTIPLIER = 2**31 - 1, 48271  # Park and Miller's generator
LOG2 = np.log2(np.maximum(np.arange(4096), 1))

# A tally is [weight, 0, sum, sum of squares, sum, sum of squares, ...] over the node's outputs.
# These are the rows of `Work.tally`. One for each category follows them.
TOTAL, KNOWN, YES, TRIAL, FIRST_LEVEL = range(5)
FIRST_SLOT, NO_MARKER = 2, 1


class Work(NamedTuple):
    """Scratch space. Rows of the current node are numbered from 0; that is their *place*."""

    pending: np.ndarray  # a stack of nodes to grow, one record each
    stacked_row: np.ndarray  # their rows, ...
    stacked_key: np.ndarray  # ... the numbers that these have in the node's listing, ...
    stacked_weight: np.ndarray  # ... and their weights
    segments: np.ndarray  # a stack of listings
    entry_key: np.ndarray
    entry_value: np.ndarray
    row: np.ndarray  # the current node's rows, keys and weights, by place
    key: np.ndarray
    weight: np.ndarray
    place: np.ndarray  # by key; ABSENT for rows outside the node
    column_place: np.ndarray  # one column's entries in the node
    column_value: np.ndarray
    norms: np.ndarray
    live: np.ndarray  # the outputs that occur in the node
    slot: np.ndarray  # by output: where a tally holds its sum, or NO_MARKER
    tally: np.ndarray
    mean: np.ndarray  # by slot, scaled
    centred: np.ndarray
    chosen: np.ndarray  # the categories in a trial subset, and in the best test so far
    best_subset: np.ndarray
    drawn_at: np.ndarray  # by input: the node that last drew it
    random: np.ndarray


class Nodes(NamedTuple):
    """What the kernel records of each node, besides its test."""

    weight: np.ndarray
    impurity: np.ndarray  # S: the weighted sum of squared deviations, over all outputs
    sum_node: np.ndarray  # the outputs' sums that are not zero, as (node, output, value)
    sum_output: np.ndarray
    sum_value: np.ndarray


@step
def _uniform(state: np.ndarray) -> float:
    state[0] = state[0] * MULTIPLIER % MODULUS
    return state[0] / MODULUS


@step
def _log2(x: float) -> float:
    whole = int(x)
    return LOG2[whole] if whole == x and whole < len(LOG2) else log2(x)


@step
def _add_rows(tally: np.ndarray, sign: float, places: np.ndarray, Y: Outputs, work: Work) -> None:
    for place in places:
        row, weight = work.row[place], sign * work.weight[place]
        tally[0] += weight
        for entry in range(Y.indptr[row], Y.indptr[row + 1]):
            slot, value = work.slot[Y.indices[entry]], Y.data[entry]
            tally[slot] += weight * value
            tally[slot + 1] += weight * value * value


@step
def _combine(out: np.ndarray, a: np.ndarray, factor: float, b: np.ndarray) -> None:
    for slot in range(len(out)):
        out[slot] = a[slot] + factor * b[slot]


@step
def _clear(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = 0.0


@step
def _impurity(tally: np.ndarray, whole: np.ndarray, entropy: bool, Y: Outputs, work: Work) -> float:
    """The weight times the summed variance, or entropy, of the targets' known values.

    Where a target has no known value, its variance is that of ``whole``: nothing was gained.
    """
    total = 0.0
    for slot in range(FIRST_SLOT, len(tally), 2):
        output = work.live[slot]
        marker = work.slot[Y.marker[output]]
        source = tally if entropy or tally[0] - tally[marker] > TINY else whole
        known, summed = source[0] - source[marker], source[slot]
        if known <= TINY or Y.scale[output] == 0:
            continue
        if not entropy:
            total += Y.scale[output] ** 2 * (source[slot + 1] - summed * summed / known) / known
        elif summed > TINY:
            total += summed * (_log2(known) - _log2(summed)) / known
    return tally[0] * total


@step
def _floor(impurity: float, weight: float, rules: Rules) -> float:
    """The score that a test must exceed. The F-test, df g / (S - g) > c, is g > S c / (df + c)."""
    if rules.heuristic != VARIANCE:
        return LEAST_GAIN
    if len(rules.critical) == 0:
        return LEAST_VARIANCE
    df = int(weight - 1.5 + TINY)
    if df < 1:
        return inf
    critical = rules.critical[min(df, len(rules.critical)) - 1]
    return max(LEAST_VARIANCE, impurity * critical / (df + critical))


@step
def _score(yes: np.ndarray, impurity: float, rules: Rules, Y: Outputs, work: Work) -> float:
    """The heuristic's value for splitting ``yes`` off the known rows; -inf if inadmissible."""
    known, no = work.tally[KNOWN, : len(yes)], work.tally[-1, : len(yes)]
    if min(yes[0], known[0] - yes[0]) < rules.min_weight - TINY:
        return -inf
    _combine(no, known, -1.0, yes)
    entropy = rules.heuristic != VARIANCE
    gain = impurity - _impurity(yes, known, entropy, Y, work)
    gain -= _impurity(no, known, entropy, Y, work)
    if entropy:
        gain /= known[0]
    if gain <= _floor(impurity, known[0], rules):
        return -inf
    if rules.heuristic == GAIN_RATIO:
        gain /= _log2(known[0]) - (yes[0] * _log2(yes[0]) + no[0] * _log2(no[0])) / known[0]
    return gain


@step
def _search_values(
    places: np.ndarray,
    values: np.ndarray,
    base: float,
    cut: float,
    impurity: float,
    best: float,
    width: int,
    rules: Rules,
    Y: Outputs,
    work: Work,
) -> tuple[float, float]:
    """The best ``x > threshold`` that beats ``best``, or ``best`` and NaN.

    ``base`` is NaN if every row has an entry. Unless ``cut`` is NaN, it is the only threshold.
    """
    known, yes = work.tally[KNOWN, :width], work.tally[YES, :width]
    _clear(yes)
    threshold, start = nan, 0
    while start < len(values) or not isnan(base):
        at_base = start == len(values) or values[start] < base
        value = base if at_base else values[start]
        if yes[0] > 0 and not value > cut:
            score = _score(yes, impurity, rules, Y, work)
            if score > best + MARGIN:
                best, threshold = score, value
            if not isnan(cut):
                break
        if at_base:
            # The rows without an entry join "yes", which then lacks only the entries to come.
            _combine(yes, known, 0.0, known)
            _add_rows(yes, -1.0, places[start:], Y, work)
            base = nan
        else:
            stop = start + 1
            while stop < len(values) and values[stop] == value:
                stop += 1
            _add_rows(yes, 1.0, places[start:stop], Y, work)
            start = stop
    return best, threshold


@step
def _search_subsets(
    places: np.ndarray,
    values: np.ndarray,
    base: float,
    n_levels: int,
    impurity: float,
    width: int,
    rules: Rules,
    Y: Outputs,
    work: Work,
) -> float:
    """Grow the "yes" categories greedily into ``work.chosen``, and return their score."""
    yes, trial = work.tally[YES, :width], work.tally[TRIAL, :width]
    levels, chosen = work.tally[FIRST_LEVEL:], work.chosen
    for level in range(n_levels):
        chosen[level] = False
        _clear(levels[level, :width])
    for i in range(len(values)):
        _add_rows(levels[int(values[i]), :width], 1.0, places[i : i + 1], Y, work)
    if not isnan(base):
        rest = levels[int(base), :width]
        _combine(rest, work.tally[KNOWN], 0.0, rest)
        _add_rows(rest, -1.0, places, Y, work)
    _clear(yes)
    if rules.random_cuts:
        # Toss a coin for each category present, until both sides have one.
        while not TINY < yes[0] < work.tally[KNOWN, 0] - TINY:
            _clear(yes)
            n_present = 0
            for level in range(n_levels):
                present = levels[level, 0] > TINY
                n_present += present
                chosen[level] = present and _uniform(work.random) < 0.5
                if chosen[level]:
                    _combine(yes, yes, 1.0, levels[level])
            if n_present < 2:
                return -inf
        return _score(yes, impurity, rules, Y, work)
    best = -inf
    for _ in range(n_levels - 1 if rules.nominal_subsets else 1):
        added = -1
        for level in range(n_levels):
            if not chosen[level] and levels[level, 0] > TINY:
                _combine(trial, yes, 1.0, levels[level])
                score = _score(trial, impurity, rules, Y, work)
                if score > best + TINY:
                    best, added = score, level
        if added < 0:
            break
        chosen[added] = True
        _combine(yes, yes, 1.0, levels[added])
    return best


@step
def _centre(n: int, width: int, Y: Outputs, work: Work) -> int:
    """Lay out the rows' weighted deviations from the mean, in blocks of four outputs.

    Returns the number of blocks, or 0 where rows have so few outputs that lists are quicker.
    """
    n_blocks, n_entries = (width + 5) // 8, 0
    for row in work.row[:n]:
        n_entries += Y.indptr[row + 1] - Y.indptr[row]
    if 4 * n_blocks * n > min(len(work.centred), 20 * n + 6 * n_entries):
        return 0
    for block in range(n_blocks):
        centred, mean = work.centred[4 * n * block :], work.mean[FIRST_SLOT + 8 * block :]
        for place in range(n):
            for lane in range(4):
                centred[4 * place + lane] = -work.weight[place] * mean[2 * lane]
    for place in range(n):
        row = work.row[place]
        for entry in range(Y.indptr[row], Y.indptr[row + 1]):
            output = Y.indices[entry]
            block, lane = divmod(work.slot[output] // 2 - 1, 4)
            value = work.weight[place] * Y.data[entry] * Y.scale[output]
            work.centred[4 * (n * block + place) + lane] += value
    return n_blocks


@step
def _block_norms(places: np.ndarray, centred: np.ndarray, first: bool, norms: np.ndarray) -> None:
    """Add to ``norms[i]`` the squared length of the sum of one block over ``places[: i + 1]``."""
    a = b = c = d = 0.0
    for i in range(len(places)):
        at = 4 * np.int64(places[i])
        a += centred[at]
        b += centred[at + 1]
        c += centred[at + 2]
        d += centred[at + 3]
        norms[i] = (0.0 if first else norms[i]) + a * a + b * b + c * c + d * d


@step
def _list_norms(places: np.ndarray, width: int, mean_norm: float, Y: Outputs, work: Work) -> None:
    """The same for all outputs, as |s - w m|² = |s|² - 2 w s·m + w² |m|²: zeros cost nothing."""
    sums = work.tally[YES, :width]
    _clear(sums)
    weight = square = dot = 0.0
    for i in range(len(places)):
        row, own = work.row[places[i]], work.weight[places[i]]
        weight += own
        for entry in range(Y.indptr[row], Y.indptr[row + 1]):
            output = Y.indices[entry]
            slot, value = work.slot[output], own * Y.data[entry] * Y.scale[output]
            square += value * (2 * sums[slot] + value)
            dot += value * work.mean[slot]
            sums[slot] += value
        work.norms[i] = square - 2 * weight * dot + weight * weight * mean_norm


@step
def _best_cut(
    places: np.ndarray,
    values: np.ndarray,
    below: float,
    only_last: bool,
    norms: np.ndarray,
    weights: np.ndarray,
    total: float,
    least: float,
    best: float,
) -> tuple[float, float]:
    """The best threshold that beats ``best``, or ``best`` and NaN. ``below`` follows ``values``.

    The variance falls by |the sum of the "yes" rows' deviations|² W / (W_yes W_no).
    """
    threshold, yes, bar = nan, 0.0, (best + MARGIN) / total
    last = len(places) - 1
    for i in range(last if only_last else 0):
        yes += weights[places[i]]
    for i in range(last if only_last else 0, last + 1):
        yes += weights[places[i]]
        no = total - yes
        following = values[i + 1] if i < last else below
        if (norms[i] > bar * yes * no) & (following < values[i]) and min(yes, no) >= least:
            best, threshold = norms[i] * total / (yes * no), following
            bar = (best + MARGIN) / total
    return best, threshold


@step
def _filter(
    keys: np.ndarray,
    values: np.ndarray,
    place: np.ndarray,
    kept_places: np.ndarray,
    kept_values: np.ndarray,
) -> int:
    """Copy the entries of the node's rows, and count them. Always writing spares a branch."""
    n_kept = np.uint64(0)
    for i in range(len(keys)):
        found = place[keys[i]]
        kept_places[n_kept], kept_values[n_kept] = found, values[i]
        n_kept += np.uint64(found != ABSENT)
    return np.int64(n_kept)


@step
def _find_test(
    node: int,
    n: int,
    width: int,
    impurity: float,
    segments: np.ndarray,
    keys: np.ndarray,
    all_values: np.ndarray,
    own_listing: bool,
    X: Columns,
    Y: Outputs,
    rules: Rules,
    work: Work,
) -> tuple[int, float]:
    """The segment and threshold of the node's best test; -1 if there is none.

    For a nominal input the categories are left in ``work.best_subset``.
    """
    total, known = work.tally[TOTAL, :width], work.tally[KNOWN, :width]
    plain, mean_norm = rules.heuristic == VARIANCE, 0.0
    _clear(work.mean[: width + 8])
    for slot in range(FIRST_SLOT, width, 2):
        plain &= work.live[slot] < Y.first[-1]
        work.mean[slot] = total[slot] / total[0] * Y.scale[work.live[slot]]
        mean_norm += work.mean[slot] ** 2
    n_blocks = _centre(n, width, Y, work) if plain else 0
    floor, least = _floor(impurity, total[0], rules) - MARGIN, rules.min_weight - TINY

    best, best_segment, best_threshold = -inf, -1, nan
    n_inputs, n_draws, n_tried, varied = len(X.base), 0, 0, False
    # As in scikit-learn, inputs are drawn beyond the quota until one of them varies.
    while n_tried < len(segments) and (n_draws < rules.n_drawn or not varied):
        segment = n_tried
        if rules.n_drawn < n_inputs:
            among = n_inputs if n_draws < rules.n_drawn else len(segments)
            segment = int(_uniform(work.random) * among)
            if work.drawn_at[segment] == node:
                continue
            work.drawn_at[segment] = node
        n_draws += 1
        if segment >= len(segments):  # stands for an input that is constant here
            continue
        n_tried += 1
        column, start, stop = segments[segment, 0], segments[segment, 1], segments[segment, 2]
        places, values = keys[start:stop], all_values[start:stop]
        if not own_listing:
            k = _filter(places, values, work.place, work.column_place, work.column_value)
            places, values = work.column_place[:k], work.column_value[:k]
        k = len(values)
        base = X.base[column] if k < n else nan
        while k > 0 and isnan(values[k - 1]):
            k -= 1
        if k == 0:
            continue
        high = base if base > values[0] else values[0]
        low = base if base < values[k - 1] else values[k - 1]
        if high == low:
            continue
        varied = True
        n_levels, cut = X.n_levels[column], nan
        if rules.random_cuts:
            part = _uniform(work.random)
            cut = low * (1 - part) + high * part
            cut = cut if low <= cut < high else low

        if plain and n_levels <= 2 and k == len(values) and not base > low:
            below = low
            if rules.random_cuts:
                k = 1
                while k < len(values) and values[k] > cut:
                    k += 1
            for block in range(n_blocks):
                _block_norms(places[:k], work.centred[4 * n * block :], block == 0, work.norms)
            if n_blocks == 0:
                _list_norms(places[:k], width, mean_norm, Y, work)
            only_last = rules.random_cuts or values[0] == values[k - 1]
            score, threshold = _best_cut(
                places[:k], values, below, only_last, work.norms, work.weight, total[0], least,
                max(best, floor),
            )  # fmt: skip
        else:
            _combine(known, total, 0.0, total)
            _add_rows(known, -1.0, places[k:], Y, work)
            before = _impurity(known, known, rules.heuristic != VARIANCE, Y, work)
            places, values = places[:k], values[:k]
            if n_levels <= 2:
                score, threshold = _search_values(
                    places, values, base, cut, before, best, width, rules, Y, work
                )
            else:
                score = _search_subsets(
                    places, values, base, n_levels, before, width, rules, Y, work
                )
                threshold = 0.0 if score > best + MARGIN else nan
        if not isnan(threshold):
            best, best_segment, best_threshold = score, segment, threshold if isnan(cut) else cut
            for level in range(n_levels):
                work.best_subset[level] = level == 0 if n_levels == 2 else work.chosen[level]
    return best_segment, best_threshold


@step
def _tally_node(n: int, Y: Outputs, work: Work) -> int:
    """Give the outputs that occur a slot, fill the tally `TOTAL`, and return its width."""
    width = FIRST_SLOT
    for place in range(n):
        row = work.row[place]
        work.column_place[place] = place
        for output in Y.indices[Y.indptr[row] : Y.indptr[row + 1]]:
            if work.slot[output] == NO_MARKER:
                work.slot[output], work.live[width] = width, output
                width += 2
    _clear(work.tally[TOTAL, :width])
    _add_rows(work.tally[TOTAL, :width], 1.0, work.column_place[:n], Y, work)
    return width


@step
def _make_listing(
    n: int,
    segments: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    segment_at: int,
    entry_at: int,
    work: Work,
) -> tuple[int, int]:
    """Filter a listing onto the stack, without its constant columns; it may replace itself.

    Returns the ends of its segments and of its entries.
    """
    for segment in range(len(segments)):
        column, start, stop = segments[segment, 0], segments[segment, 1], segments[segment, 2]
        kept_keys, kept = work.entry_key[entry_at:], work.entry_value[entry_at:]
        k = _filter(keys[start:stop], values[start:stop], work.place, kept_keys, kept)
        if k > 0 and (k < n or kept[0] != kept[k - 1]):
            work.segments[segment_at, 0], work.segments[segment_at, 1] = column, entry_at
            segment_at, entry_at = segment_at + 1, entry_at + k
            work.segments[segment_at - 1, 2] = entry_at
    return segment_at, entry_at


@step
def _answer(value: float, threshold: float, subset: np.ndarray) -> float:
    """1 for "yes", 0 for "no", NaN for a missing value."""
    if isnan(value):
        return nan
    return 1.0 if (subset[int(value)] if isnan(threshold) else value > threshold) else 0.0


@kernel(_nrt=False, error_model="numpy")
def grow(
    X: Columns,
    Y: Outputs,
    rules: Rules,
    n_rows: int,
    inner_sums: bool,
    work: Work,
    tests: Tests,
    nodes: Nodes,
) -> tuple[int, int, int]:
    """Grow a tree from the first ``n_rows`` stacked rows into ``tests`` and ``nodes``.

    Returns how many nodes, sums and members were written. The first is 0 if an array was too short.
    """
    n_nodes, n_sums, n_members, n_pending = 1, 0, 0, 1
    # A record: node, depth, first stacked row, rows; and of its listing: the first segment (-1
    # for X itself), the segments' end, the entries' start and end, the number of rows.
    record = work.pending[0]
    for i, field in enumerate((0, 0, 0, n_rows, -1, 0, 0, 0, len(work.row))):
        record[i] = field
    while n_pending > 0:
        n_pending -= 1
        record = work.pending[n_pending]
        node, depth, at, n = record[0], record[1], record[2], record[3]
        first, end, entries, entries_end = record[4], record[5], record[6], record[7]
        n_listed = record[8]
        if (
            n_nodes + 2 > len(tests.feature)
            or n_pending + 2 > len(work.pending)
            or at + 2 * n >= len(work.stacked_row)
            or n_sums + len(Y.scale) > len(nodes.sum_value)
            or n_members + len(work.chosen) >= len(tests.members)
        ):
            return 0, 0, 0
        for place in range(n):
            work.row[place] = work.stacked_row[at + place]
            work.key[place] = work.stacked_key[at + place]
            work.weight[place] = work.stacked_weight[at + place]
        width = _tally_node(n, Y, work)
        total = work.tally[TOTAL, :width]
        impurity = _impurity(total, total, False, Y, work)
        nodes.weight[node], nodes.impurity[node], tests.feature[node] = total[0], impurity, LEAF

        segment, threshold = -1, nan
        segments, keys, values = X.segments, X.row, X.value
        if first >= 0:
            segments, keys, values = work.segments[first:end], work.entry_key, work.entry_value
        large = total[0] >= 2 * rules.min_weight - TINY
        if large and depth < rules.max_depth and impurity > LEAST_VARIANCE:
            for place in range(n):
                work.place[work.key[place]] = place
            # A listing of its own pays if the node's subtree will try each input a few times.
            part = rules.n_drawn / len(X.base)
            own = part > 0.5 or (2 * n <= n_listed and part * total[0] > 4 * rules.min_weight)
            if own:
                if first < 0 or (n_pending > 0 and work.pending[n_pending - 1, 4] == first):
                    needed = len(X.row) if first < 0 else entries_end - entries
                    first, entries = end, entries_end
                    if first + len(segments) > len(work.segments):
                        return 0, 0, 0
                    if entries + min(needed, n * len(segments)) >= len(work.entry_key):
                        return 0, 0, 0
                end, entries_end = _make_listing(n, segments, keys, values, first, entries, work)
                segments, keys, values = work.segments[first:end], work.entry_key, work.entry_value
                for place in range(n):
                    work.place[work.key[place]] = ABSENT
                for place in range(n):
                    work.key[place] = work.place[place] = place
                n_listed = n
            segment, threshold = _find_test(
                node, n, width, impurity, segments, keys, values, own, X, Y, rules, work
            )

        if segment >= 0:
            column, start, stop = segments[segment, 0], segments[segment, 1], segments[segment, 2]
            if X.n_levels[column] > 0:
                threshold, tests.members[n_members] = nan, False
                tests.subset[node] = n_members + 1
                for level in range(X.n_levels[column]):
                    tests.members[n_members + 1 + level] = work.best_subset[level]
                n_members += 1 + X.n_levels[column]
            places, answers = work.column_place, work.norms
            k = _filter(keys[start:stop], values[start:stop], work.place, places, work.column_value)
            usual = _answer(X.base[column], threshold, work.best_subset)
            for place in range(n):
                answers[place] = usual
            for i in range(k):
                answers[places[i]] = _answer(work.column_value[i], threshold, work.best_subset)
            yes = known = 0.0
            for place in range(n):
                if not isnan(answers[place]):
                    yes += answers[place] * work.weight[place]
                    known += work.weight[place]
            share = yes / known
            tests.feature[node], tests.threshold[node] = column, threshold
            tests.yes[node], tests.share[node] = n_nodes, share
            # The lighter child is stacked last and grown first, which keeps the stacks short.
            for turn in range(2):
                side = turn if share > 0.5 else 1 - turn
                stop = at
                for place in range(n):
                    part = share if isnan(answers[place]) else answers[place]
                    weight = work.weight[place] * (1 - part if side else part)
                    work.stacked_row[stop], work.stacked_key[stop] = (
                        work.row[place],
                        work.key[place],
                    )
                    work.stacked_weight[stop] = weight
                    stop += weight > 0
                child = (n_nodes + side, depth + 1, at, stop - at)
                for i, field in enumerate(child + (first, end, entries, entries_end, n_listed)):
                    work.pending[n_pending, i] = field
                n_pending, at = n_pending + 1, stop
            n_nodes += 2

        for slot in range(FIRST_SLOT, width, 2):
            if inner_sums or segment < 0:
                nodes.sum_node[n_sums], nodes.sum_output[n_sums] = node, work.live[slot]
                nodes.sum_value[n_sums] = total[slot]
                n_sums += 1
            work.slot[work.live[slot]] = NO_MARKER
        for place in range(n):
            work.place[work.key[place]] = ABSENT
    return n_nodes, n_sums, n_members
