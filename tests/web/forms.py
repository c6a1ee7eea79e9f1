"""Sending the forms over the config file, and reading their answers."""

import io
import tomllib

import lxml.html

SETTINGS = "/sites/shop/settings"
PASSWORD = '[dashboard]\npassword = "open sesame"\n'
SMTP = '[smtp]\nhost = "mail.example"\nsender = "a@b.example"\nusername = "u"\npassword = "hunter2"\n'


def saved(board):
    return tomllib.loads(board.path.read_text())


def problems(response):
    assert response.status_code == 400, response.text
    return " ".join(
        line.text_content() for line in lxml.html.fromstring(response.text).xpath("//*[@role='alert']/p")
    )


def fields_of(response, action):
    (form,) = lxml.html.fromstring(response.text).xpath(f"//form[contains(@action, '{action}')]")
    return dict(form.form_values())


def table(text):
    return io.BytesIO(text.encode()), "table.csv"


def marked(response):
    """The sentences beside each field that is marked."""
    assert response.status_code == 400, response.text
    page = lxml.html.fromstring(response.text)
    return {
        key: [line.text_content() for line in page.xpath(f"//*[@id='help-{key}']/p[@class='toned alert']")]
        for key in page.xpath("//*[@aria-invalid]/@name")
    }


def pause(board, **typed):
    """Press Pause or Resume, which sends the form of the settings."""
    (button,) = board.now(SETTINGS).xpath("//button[@form='main-form' and @name='paused']")
    values = board.form(SETTINGS, "/settings")[1] | typed | {"paused": button.get("value")}
    return board.client.post(button.get("formaction"), data=values)
