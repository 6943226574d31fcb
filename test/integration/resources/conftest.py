import pytest

from support.resources import make_site


@pytest.fixture(params=["filesystem", "rest", "filesystem-s3", "rest-s3"])
def any_site(request):
    return make_site(request, request.param)


@pytest.fixture(params=["filesystem", "rest"])
def site(request):
    return make_site(request, request.param)


@pytest.fixture
def local(request):
    return make_site(request, "filesystem")


@pytest.fixture
def remote(request):
    return make_site(request, "rest")
