"""One file through BirdNET's makers' own package.

python birdnet_package.py MODEL_DIR FILE
"""

import sys
from pathlib import Path

import birdnet

if __name__ == "__main__":
    model_dir, file = map(Path, sys.argv[1:])
    model = birdnet.load_custom(
        "acoustic",
        "2.4",
        "tf",
        model_dir / "BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite",
        model_dir / "BirdNET_GLOBAL_6K_V2.4_Labels.txt",
        library="litert",
        check_validity=False,
    )
    print(model.predict(file).to_structured_array())
