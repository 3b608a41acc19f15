CREATE TABLE customers (
    id      int PRIMARY KEY,
    name    text NOT NULL,
    country text NOT NULL
);
INSERT INTO customers VALUES
    (1, 'Corner Bakery', 'FR'), (2, 'Harbour Books', 'GB'), (3, 'Alpine Cycles', 'DE'),
    (4, 'Canal Florist', 'NL'), (5, 'Market Dairy', 'DE');

CREATE TABLE orders (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_id int NOT NULL REFERENCES customers,
    country     text NOT NULL,
    total       numeric(10, 2) NOT NULL
);

CREATE TABLE payments (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    order_id bigint NOT NULL REFERENCES orders,
    card     text NOT NULL,
    accepted boolean NOT NULL
);

-- One order. Now and then it is large, goes unpaid, or is tried with a bad card.
CREATE PROCEDURE take_order(n int) LANGUAGE plpgsql AS $$
DECLARE
    placed bigint;
BEGIN
    INSERT INTO orders (customer_id, country, total)
    SELECT id, country, CASE WHEN n % 41 = 0 THEN 1001 + 4000 * random() ELSE 5 + 200 * random() END
    FROM customers ORDER BY random() LIMIT 1
    RETURNING id INTO placed;

    IF n % 83 = 12 THEN
        INSERT INTO payments (order_id, card, accepted) SELECT placed, 'card-' || n, false FROM generate_series(1, 5);
    END IF;
    IF n % 67 <> 1 THEN
        INSERT INTO payments (order_id, card, accepted) VALUES (placed, 'card-' || 1000 + n, true);
    END IF;
END
$$;
