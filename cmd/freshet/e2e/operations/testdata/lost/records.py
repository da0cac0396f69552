import os


def record(line):
    with open(os.environ["RECORDS"], "a") as file:
        file.write(line + "\n")


def send_email(to, *args, **kwargs):
    record("email")
