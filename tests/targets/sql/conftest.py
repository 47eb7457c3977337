import pytest
from sql_support import ENGINES, Engine


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    return Engine(request, request.param)
