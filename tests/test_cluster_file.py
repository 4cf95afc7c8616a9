import json

import pytest
import yaml
from helpers import ROOT


@pytest.fixture(scope="module")
def config():
    from ray.autoscaler._private.util import prepare_config

    return prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))


def test_it_passes_rays_own_validation(config):
    from jsonschema import ValidationError
    from ray.autoscaler._private.util import validate_config

    validate_config(config)
    with pytest.raises(ValidationError):
        validate_config(config | {"max_worker": 1})


def test_none_of_rays_unsafe_defaults_is_left(config):
    text, nodes = json.dumps(config), config["available_node_types"]
    assert "0.0.0.0" not in text
    assert "ray-wheels/latest" not in text
    assert config["auth_mode"] == "token"
    assert [rule["FromPort"] for rule in config["provider"]["security_group"]["IpPermissions"]] == [22]
    assert {name: "InstanceMarketOptions" in node["node_config"] for name, node in nodes.items()} == {
        "head": False,
        "worker": True,
    }
    assert nodes["head"]["resources"] == {"CPU": 0}
    pinned = next(line for line in (ROOT / "constraints.txt").read_text().split() if line.startswith("ray=="))
    assert pinned.replace("ray", "ray[default]") in text
