import os
import re

import pytest
from support import earmark_process


@pytest.fixture
def serve():
    """Start `earmark serve` on a free loopback port, and give its address."""
    processes = []

    def serve(gallery_path, *options, **environment):
        processes.append(
            earmark_process(
                "serve",
                "--port",
                0,
                "--gallery",
                gallery_path,
                *options,
                env=os.environ | environment,
            )
        )
        return next(
            match[0] for line in processes[-1].stderr if (match := re.search(r"http://\S+/", line))
        )

    yield serve
    for process in processes:
        process.terminate()
        assert "Traceback" not in process.communicate()[1]
