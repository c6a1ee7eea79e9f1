"""New rows of `changes` leave out what they would repeat. An older sitemon would misread them."""

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    """The stored rows are valid as they are."""
