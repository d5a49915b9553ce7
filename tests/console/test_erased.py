"""The console after an erasure."""


def test_what_is_left_of_an_erased_person_opens_and_says_so(site, user_named):
    site.hold()
    lost = site.lose(lambda: site.charge(900))
    site.operator.resolve(lost, happened=True)
    denied = site.ask()
    site.operator.deny(denied)
    site.operator.erase(context={"customer_id": "cus_1"}, by="dpo")
    lead, (*calls, act) = user_named(), site.operator.trace()
    for call in calls:
        assert "has been erased" in lead.open(f"/shop_tools/calls/{call['id']}").text
    assert "Erased by dpo" in lead.open(f"/shop_tools/calls/{act['id']}").text
    for path in (
        "/trail",
        f"/shop_tools/approvals/{denied}",
        f"/shop_tools/operations/{lost}",
    ):
        page = lead.open(path)
        assert (page.status, "cus_1" in page.text) == (200, False)


def test_erased_denials_are_not_taken_for_one_another(site, user_named):
    denied = site.ask_many(2)
    for each in denied:
        site.operator.deny(each)
    site.operator.erase(context={"customer_id": "cus_1"})
    text = user_named().open(f"/shop_tools/approvals/{denied[1]}").text
    assert "This was denied." in text
    assert "same arguments" not in text and "***" not in text
