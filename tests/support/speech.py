"""Speech for Whisper, spoken by espeak-ng."""

import subprocess
import wave
from pathlib import Path

import numpy as np

ENGLISH_WITHOUT_TIMES = [50258, 50259, 50359, 50363]  # Whisper's prompt.


def whisper_inputs(model_folder: Path, text: str, scratch: Path) -> dict[str, np.ndarray]:
    from transformers import WhisperFeatureExtractor

    path = scratch / "speech.wav"
    subprocess.run(["espeak-ng", "-s", "140", "-w", path, text], check=True)
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 2**15
        step = file.getframerate() / 16000
    resampled = np.interp(np.arange(0, len(samples), step), np.arange(len(samples)), samples)
    extract = WhisperFeatureExtractor.from_pretrained(model_folder)
    return dict(extract(resampled, sampling_rate=16000, return_tensors="np"))
