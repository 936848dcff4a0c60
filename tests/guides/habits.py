"""What the readers of several guides do between the commands."""

import csv
import http.client
from urllib.parse import urlsplit

import numpy as np
from synthetic_photos import HEIGHT, WIDTH, soil


def generate(reader, folder, train=0, val=0):
    reader.run(f"weedsight generate --train {train} --val {val} --size 320x240 -o {folder}")


def visit(terminal):
    """Opens the labelling page and ends the program. tests/oracle paints on that page."""
    connection = http.client.HTTPConnection(urlsplit(terminal.await_words(r"http://\S+\s")).netloc)
    connection.request("GET", "/")
    assert connection.getresponse().status == 200
    connection.close()
    terminal.interrupt()


def driving(count):
    """Grey frames from a camera that moves over soil."""
    ground = np.uint8(255 * soil(2, WIDTH, HEIGHT + 32 * count))
    return [ground[row : row + HEIGHT] for row in range(32 * count, 0, -32)]


def rows(path):
    with open(path) as table:
        return list(csv.DictReader(table))
