"""Input for the page's forms."""

NAMES = ["<b>x</b>", "李雷", "A/B"]


def to_file_payloads(*files):
    return [{"name": name, "mimeType": "image/jpeg", "buffer": data} for _, (name, data) in files]
