"""Who is told what, and the delivery of the outbox by email, webhook and chat."""
