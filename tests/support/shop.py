"""The example shop: its server, and the package generated from its overlay."""

import yaml

from specs.shop_server import Shop
from tests.support.packages import ROOT, import_package, toolcharter

__all__ = ["Shop", "shop_package"]


def shop_package(folder, **settings):
    """Generate `folder/shop_tools` and import it. `settings` replace the overlay's."""
    specs = ROOT / "specs"
    overlay = yaml.safe_load((specs / "shop.overlay.yaml").read_bytes())
    overlay |= {"spec": str(specs / overlay["spec"]), "out": ".", "project": False}
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "shop.overlay.yaml"
    path.write_text(yaml.safe_dump(overlay | settings, sort_keys=False), "utf-8")
    result = toolcharter("generate", path)
    assert result.exit_code == 0, result.output
    return import_package(folder / (overlay | settings)["package"])
