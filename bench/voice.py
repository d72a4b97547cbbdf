#!/usr/bin/env python3
"""Measure Whisper's word error rate and speed through `gremio transcribe`, on espeak-ng's speech.

The language is detected. Case and punctuation are ignored, and accents are not. Speed is the
length of the speech over the time to transcribe it, with the model already loaded.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import subprocess
import tempfile
import wave
from dataclasses import dataclass
from pathlib import Path

from testkit.world import World

SENTENCES = {
    "en-us": [
        "Please add a test for the function that calculates the total price of an order.",
        "The server returns an error when the customer has no address, so find out why.",
        "Rename this class and update every file that uses it.",
        "Explain what changed in the last commit and whether it is safe to release.",
        "I want a new page where people can search for products by name or by category.",
        "Read the log from yesterday and tell me which requests were the slowest.",
        "Do not touch the database until we have a copy of the old tables.",
        "Write a short summary of the problem, and then suggest a simple solution.",
    ],
    "es": [
        "Por favor, añade una prueba para la función que calcula el precio total de un pedido.",
        "El servidor devuelve un error cuando el cliente no tiene dirección, averigua por qué.",
        "Cambia el nombre de esta clase y actualiza todos los archivos que la usan.",
        "Explica qué cambió en la última versión y si podemos publicarla sin peligro.",
        "Quiero una página nueva donde la gente pueda buscar productos por nombre o categoría.",
        "Lee el registro de ayer y dime cuáles fueron las peticiones más lentas.",
        "No toques la base de datos hasta que tengamos una copia de las tablas antiguas.",
        "Escribe un resumen corto del problema y después propón una solución sencilla.",
    ],
}


@dataclass(frozen=True)
class Transcript:
    text: str
    seconds: float


def words(text: str) -> list[str]:
    return re.findall(r"[\w']+", text.lower())


def edits(wanted: list[str], found: list[str]) -> int:
    """Count the fewest words to change, add or remove."""
    row = list(range(len(found) + 1))
    for index, word in enumerate(wanted, 1):
        above = row
        row = [index]
        for column, other in enumerate(found):
            row.append(min(above[column] + (word != other), above[column + 1] + 1, row[column] + 1))
    return row[-1]


def speak(voice: str, text: str, path: Path) -> float:
    """Write the speech to `path`, and return its seconds."""
    subprocess.run(["espeak-ng", "-v", voice, "-s", "150", "-w", path, text], check=True)
    with wave.open(str(path)) as sound:
        return float(sound.getnframes() / sound.getframerate())


def transcribe(binary: Path, model: str, files: list[Path]) -> dict[Path, Transcript]:
    """Return each file's text and the seconds that it took."""
    with World.temporary(binary) as world:
        world.allow_downloads()
        world.variables["GREMIO_VOICE_MODEL"] = model
        # The first file is given twice, as its first time includes loading the model.
        run = world.gremio("transcribe", "--json", str(files[0]), *map(str, files)).ok()
    rows = map(json.loads, run.out.splitlines())
    return {Path(row["file"]): Transcript(row["text"], row["took"]) for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", default=["tiny", "base", "small"], help="smallest first"
    )
    parser.add_argument("--bin", type=Path, default=Path("target/release/gremio"))
    parser.add_argument("--show", action="store_true", help="print each transcript")
    arguments = parser.parse_args()
    print("| Model | Voice | Word error rate | Speed | A sentence | Peak memory | Load |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        files = {
            voice: {Path(scratch, f"{voice}-{index}.wav"): text for index, text in enumerate(texts)}
            for voice, texts in SENTENCES.items()
        }
        seconds = {
            voice: sum(speak(voice, text, path) for path, text in said.items())
            for voice, said in files.items()
        }
        paths = [path for said in files.values() for path in said]
        for model in arguments.models:
            heard = transcribe(arguments.bin.resolve(), model, paths)
            memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
            for voice, said in files.items():
                wrong = sum(
                    edits(words(text), words(heard[path].text)) for path, text in said.items()
                )
                total = sum(len(words(text)) for text in said.values())
                took = sum(heard[path].seconds for path in said)
                print(
                    f"| {model} | {voice} | {wrong / total:.1%} ({wrong} of {total}) "
                    f"| {seconds[voice] / took:.1f}x | {took / len(said):.1f} s "
                    f"| {memory:,.0f} MiB | {os.getloadavg()[0]:.1f} |",
                    flush=True,
                )
                if arguments.show:
                    print(*(f"  {heard[path].text}" for path in said), sep="\n")


if __name__ == "__main__":
    main()
