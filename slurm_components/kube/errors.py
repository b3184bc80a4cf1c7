"""How a request to Kubernetes fails. Apart from the client, which is slow to import."""


class UnavailableError(Exception):
    """The cluster could not be reached, or refused."""


class DeniedError(UnavailableError):
    pass
