import random

import pytest

from yukta.admission.line import MAX_FRONT, Line


@pytest.mark.parametrize("ranks", [1, 3, 25, 10_000])
def test_head_and_front_agree_with_a_sorted_list(ranks, monkeypatch):
    monkeypatch.setattr("yukta.admission.line.MAX_FRONT", max(ranks, MAX_FRONT))
    rng = random.Random(ranks)
    arriving = [(rng.randrange(ranks), arrival, None) for arrival in rng.sample(range(4000), 4000)]
    line, present = Line(), []
    while arriving or present:
        if arriving and (not present or rng.random() < 0.85):
            present.append(arriving.pop())
            line.add(present[-1])
        else:
            leaving = rng.choice([*line.front(), rng.choice(present)])
            present.remove(leaving)
            line.remove(leaving)
        if rng.random() < 0.05:
            present.sort()
            front = present[:1]
            front.extend(entry for entry in present if entry[1] < front[-1][1])
            assert list(line.head()) == present[:1]
            assert list(line.front()) == front
    assert (line.head(), line.front(), line.children) == ((), (), None)


def test_a_long_front_keeps_its_start_and_its_oldest():
    line = Line()
    entries = [(-arrival, arrival, None) for arrival in range(5000)]
    for entry in entries:
        line.add(entry)
    assert list(line.front()) == [*entries[::-1][: MAX_FRONT - 1], entries[0]]
