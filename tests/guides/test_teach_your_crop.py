import http.client
import json
from urllib.parse import urlsplit

from habits import generate, rows
from waiting import wait_for

from bench.teach_page import true_answer


def answer_and_finish(terminal, masks):
    """As the page would. tests/oracle taps on the page itself."""
    connection = http.client.HTTPConnection(urlsplit(terminal.await_words(r"http://\S+\s")).netloc)

    def ask(name="", **command):
        connection.request(
            *(("POST", f"/api/lesson/{name}", json.dumps(command)) if name else ("GET", "/api/lesson"))
        )
        return json.load(connection.getresponse())

    def send(name, **command):
        return ask(name, **{key: ask()[key] for key in ("run", "changes")}, **command)

    wait_for(lambda: ask()["stage"] != "studying")
    for _ in range(12):
        [plant] = ask()["plants"]
        send("answer", plant=plant["plant"], answer=true_answer(masks, plant))
    send("stage", stage="training")
    wait_for(lambda: ask()["stage"] != "training")
    assert send("stage", stage="writing")["stage"] == "writing"
    connection.close()


def test_teach_your_crop(reader):
    generate(reader, "set", train=3, val=2)
    reader.run("cp -r set/train/images leek; cp -r set/val/images more-photos")
    reader.follow(
        during={"--listen": lambda terminal: answer_and_finish(terminal, reader.folder / "set/train/masks")}
    )
    assert len(rows(reader.folder / "leek-taps.csv")) == 12
    assert (reader.folder / "leek-rows.onnx").exists()
    assert len(rows(reader.folder / "check/summary.csv")) == 2
