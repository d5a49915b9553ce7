from tests.console.support import Browser, serving
from tests.support.packages import ROOT


def test_the_demo_leaves_something_to_do_on_each_page(package, shop_folder, tmp_path):
    settings = {"PYTHONPATH": str(shop_folder), "TMPDIR": str(tmp_path)}
    with (
        serving(["specs.console_demo"], ROOT, **settings) as link,
        Browser(base_url=link.partition("sign-in")[0]) as user,
    ):
        assert "(2) Waiting" in user.press(user.open(link), "Approve").text
        settled = user.press(user.open("/unknown"), "Reconcile with the API")
        assert "Happened: 1." in settled.text
        assert user.open("/trail").link("outcome=over_paid")
        hold = user.open(user.open("/trail?tool=hold_order").link("/calls/"))
        assert "Undone by on-call" in user.press(hold, "Undo").text
