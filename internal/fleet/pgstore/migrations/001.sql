CREATE TABLE hame_sessions (
    id      text PRIMARY KEY,
    head    bigint NOT NULL,
    updated timestamptz NOT NULL,
    summary bytea NOT NULL
) WITH (fillfactor = 70);

-- An event is bytes, not jsonb: requests are rebuilt from it byte for byte.
CREATE TABLE hame_events (
    session text NOT NULL REFERENCES hame_sessions ON DELETE CASCADE,
    seq     bigint NOT NULL,
    event   bytea NOT NULL,
    PRIMARY KEY (session, seq)
);

CREATE TABLE hame_folds (
    session text PRIMARY KEY REFERENCES hame_sessions ON DELETE CASCADE,
    fold    bytea NOT NULL
);

-- The files and folders of snapshots, by content.
CREATE TABLE hame_objects (
    id   bytea PRIMARY KEY,
    data bytea NOT NULL
);

-- The idempotency keys of commands that log no message.
CREATE TABLE hame_receipts (
    session text NOT NULL REFERENCES hame_sessions ON DELETE CASCADE,
    name    text NOT NULL,
    digest  text NOT NULL,
    PRIMARY KEY (session, name)
);

-- Commands that Temporal may not have been told of yet.
CREATE TABLE hame_outbox (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    session text NOT NULL,
    made    timestamptz NOT NULL DEFAULT now()
);
