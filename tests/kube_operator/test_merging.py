from itertools import permutations

from yukta_operator.merging import merge


def resource(name, second, **spec):
    metadata = {"name": name, "creationTimestamp": f"2030-01-01T00:00:{second:02}Z"}
    return {"metadata": metadata, "spec": {"serverRef": {"name": "main"}, **spec}}


def test_only_what_is_set_is_sent_and_zero_counts_as_set():
    merged = merge([resource("a", 0, maxConcurrent=0, sessions=[{"sessionId": "shop"}])])
    assert merged.document == {"maxConcurrent": 0, "sessions": [{"sessionId": "shop"}]}
    assert merged.conflicts == {}


def test_the_older_stands_and_only_that_entry_of_the_newer_is_left_out():
    greet, bill = ({"sessionId": "shop", "workflowId": workflow} for workflow in ("greet", "bill"))
    resources = [
        resource("platform", 0, maxConcurrent=20, workflows=[greet | {"hold": True}]),
        resource("a-team", 1, maxConcurrent=50, timeout="5m", workflows=[greet | {"maxConcurrent": 9}, bill]),
        resource("b-team", 1, timeout="9m", sessions=[{"sessionId": "shop"}]),
    ]
    for order in permutations(resources):
        merged = merge(order)
        assert merged.document == {
            "maxConcurrent": 20,
            "timeout": "5m",
            "workflows": [greet | {"hold": True}, bill],
            "sessions": [{"sessionId": "shop"}],
        }
        assert merged.conflicts == {
            "a-team": [
                "maxConcurrent is already set by the older SchedulerLimits platform",
                "workflows[shop/greet] is already set by the older SchedulerLimits platform",
            ],
            "b-team": ["timeout is already set by the older SchedulerLimits a-team"],
        }


def test_an_invalid_spec_is_refused_whole_and_blocks_no_other_resource():
    bad, other = resource("a", 0, timeout="99999d", maxConcurrent=2), resource("b", 1, queueCapacity=5)
    merged = merge([bad, other])
    assert merged.document == {"queueCapacity": 5}
    assert merged.invalid["a"].startswith("spec.timeout: '99999d' is out of range")

    bad["status"] = {"lastGoodSpec": {"timeout": "1h", "maxConcurrent": 1}}
    assert merge([bad, other]).document == {"timeout": "1h", "maxConcurrent": 1, "queueCapacity": 5}


def test_sizes_are_sent_as_written_and_a_zero_keeps_the_default_against_a_newer_resource():
    older, newer = resource("a", 0, maxMemory=0), resource("b", 1, maxMemory="4Gi", maxMemoryPerSession="512MB")
    merged = merge([older, newer, resource("c", 2, maxStoredBytesPerSession="512")])
    assert merged.document == {"maxMemory": 0, "maxMemoryPerSession": "512MB"}
    assert merged.conflicts == {"b": ["maxMemory is already set by the older SchedulerLimits a"]}
    assert merged.invalid["c"].startswith("spec.maxStoredBytesPerSession: 512 is only 512 bytes")


def test_throttles_merge_by_name_and_warnings_reach_the_resources_that_may_be_at_fault():
    vendor, llm = {"name": "vendor", "maxConcurrent": 5}, {"name": "llm", "hold": True}
    specs = [[vendor], [vendor | {"hold": True}, llm], [{"name": "search", "adaptive": True}], []]
    merged = merge(resource(name, 0, throttles=throttles) for name, throttles in zip("abcd", specs, strict=True))
    assert merged.document == {"throttles": [vendor, llm]}
    assert merged.conflicts == {"b": ["throttles[vendor] is already set by the older SchedulerLimits a"]}
    assert "throttle 'search': adaptive needs a maxConcurrent" in merged.invalid["c"]
    warnings = [{"sessionId": "shop", "workflowId": None, "throttle": n, "message": n} for n in ("llm", "typo")]
    assert [merged.warnings_for(name, warnings) for name in "abd"] == [["typo"], ["llm", "typo"], []]
