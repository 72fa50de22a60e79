"""Names that the server and the operator share in a cluster."""

GROUP = "yukta.io"
SERVER_LABEL = f"{GROUP}/server"
ROLE_LABEL = f"{GROUP}/role"
LEADER_ROLE = "leader"

API_PORT = 9858
METRICS_PORT = 9859
HOOKS_PORT = 9860


def lease_holder(pod_name: str, process_token: str) -> str:
    """Identity is per process, so a restarted container is a new candidate."""
    return f"{pod_name}_{process_token}"


def pod_of_holder(holder: str) -> str:
    return holder.rpartition("_")[0]
