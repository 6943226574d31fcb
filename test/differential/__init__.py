"""Tables written and read by Paimon's Java implementation, compared with what we read."""

import pytest

pytest.register_assert_rewrite("differential.maintenance", "differential.turns")
