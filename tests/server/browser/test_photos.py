"""Attachments, consent and receipts, from the customer's page to staff's."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.server.browser.test_chat import box, said, send

DESK = '''
import json

from deskhand import Assistant, ScriptedModel, ToolContext, tool
from langchain_core.messages import AIMessage

USAGE = {"input_tokens": 1200, "output_tokens": 40, "total_tokens": 1240, "input_token_details": {"cache_read": 900}}


def answer(messages):
    last = messages[-1]
    if last.type == "human" and last.text.rpartition(" ")[2].isdigit():
        return ScriptedModel.call("refund", amount=int(last.text.rpartition(" ")[2]))
    text = "It goes back to your card." if "?" in last.text else "Anything else?"
    if "receipt" in last.text:
        text = "### ✓ Receipt\\n**Refund €499**\\nApproved by You"
    return AIMessage(text, usage_metadata=USAGE)


@tool(
    approval=lambda arguments, ctx: "staff" if arguments["amount"] > 200 else "customer",
    describe=lambda arguments, ctx: f"Refund €{arguments['amount']}",
)
def refund(amount: int, ctx: ToolContext) -> dict:
    """Refund."""
    with open("refunds", "a") as file:
        print(json.dumps([amount, ctx.context["timezone"]]), file=file)
    return {}


desk = Assistant(model=ScriptedModel(answer), tools=[refund])
'''

PASTE = """(box) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File(["%PDF-1.4"], "pasted.html"));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""


@pytest.fixture(scope="module")
def server(browser, serve):
    return serve("--desk", "scripted:desk", files={"scripted.py": DESK})


def attach(page, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach a photo").click()
    chooser.value.set_files([{"name": name, "mimeType": "image/png", "buffer": data} for name, data in files.items()])


def test_a_photo_a_side_question_a_correction_and_a_typed_yes_give_one_refund(server, visit):
    page = visit(server.chat_link("ada"), timezone_id="Asia/Tokyo", viewport={"width": 375, "height": 700})
    cards, receipts = page.locator(".approval .what"), page.get_by_role("group", name="Receipt")
    expect(page.get_by_text("How can we help?")).to_be_visible()
    attach(page, {"kettle.png": page.screenshot()})
    send(page, "It came broken, please refund 40")
    expect(cards).to_have_text(["Refund €40"])
    expect(page.get_by_role("img", name="kettle.png")).to_have_js_property("naturalWidth", 375)
    send(page, "Where does the money go?")
    expect(page.get_by_role("log")).to_contain_text("It goes back to your card.")
    expect(cards).to_have_text(["Refund €40"])
    send(page, "Sorry, make it 45")
    expect(cards).to_have_text(["Refund €45"])
    assert not (server.home / "refunds").exists()
    send(page, "yes please")
    expect(receipts).to_contain_text(["Refund €45"])
    expect(cards).to_have_count(0)

    send(page, "Write me a receipt")
    expect(said(page, "assistant").last).to_contain_text("Refund €499")
    expect(receipts).to_have_count(1)
    send(page, "And for the table, refund 300")
    staff = visit(server.staff_link())
    staff.get_by_role("link", name="Refund €300").click()
    staff.get_by_role("button", name="Enlarge kettle.png").click()
    expect(staff.get_by_role("dialog").get_by_role("img")).to_have_js_property("naturalWidth", 375)
    staff.keyboard.press("Escape")
    assert [*map(json.loads, (server.home / "refunds").read_text().splitlines())] == [[45, "Asia/Tokyo"]]

    staff.get_by_role("navigation").get_by_role("link", name="Activity").click()
    tokens = server.call("GET", "/stats", staff=True)["tokens"]
    expect(staff.get_by_role("img", name="Tokens per hour")).to_be_visible()
    expect(staff.get_by_role("table").filter(has_text="cached")).to_contain_text(f"{tokens['cached_tokens']:,}")


def test_files_past_the_limits_are_refused_by_name_and_a_pasted_pdf_goes_alone(server, visit):
    page = visit(server.chat_link("bea"))
    pdfs = {f"{n}.pdf": b"%PDF-" for n in range(5)}
    attach(page, {"huge.png": bytes(5_000_001), "notes.png": b"Words", **pdfs})
    for refusal in ("huge.png is larger than 5 MB", "notes.png cannot be attached", "4.pdf was not attached"):
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    for n in range(4):
        page.get_by_role("button", name=f"Remove {n}.pdf").click()
    expect(page.locator(".send")).to_be_disabled()
    box(page).evaluate(PASTE)
    send(page, "")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download pasted.html").click()
    assert (saved.value.suggested_filename, Path(saved.value.path()).read_bytes()) == ("pasted.html.pdf", b"%PDF-1.4")


def test_a_message_never_goes_without_its_files(server, visit):
    page = visit(server.chat_link("cy"))
    page.route("**/chat/stream", lambda route: route.fulfill(status=413), times=1)
    attach(page, {"bill.pdf": b"%PDF-"})
    send(page, "Here it is")
    expect(page.get_by_role("alert")).to_contain_text("413")
    expect(page.get_by_role("button", name="Remove bill.pdf")).to_be_visible()
    page.route("**/chat/stream", lambda route: route.abort())
    box(page).press("Enter")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Attach its files again")
    expect(box(page)).to_have_value("Here it is")
    assert server.call("GET", "/threads", user="cy") == []
