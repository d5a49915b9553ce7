# Six tools for a support agent. The spec's other operations stay out of its reach.
toolcharter: 1
package: shop_tools
spec: shop.openapi.yaml
out: ../generated_example
project: true
auth: {type: bearer, env: SHOP_TOKEN}

tools:
  get_order:
    operation: getOrder
    does: Returns the status, items, payment and destination of one order.
    not_for:
      - {text: Finding a customer's orders, use: list_orders}
    level: read
    output:
      id:
      status: Only pending and paid orders can be cancelled.
      customer.id:
      items[].sku:
      items[].name:
      items[].quantity:
      total: In cents.
      payment.method:
      payment.last4:
      address.city:
    errors:
      404: {code: order_not_found, hint: Check the id, use: list_orders}

  list_orders:
    operation: listOrders
    does: Finds orders by customer, status or date, newest first.
    not_for:
      - {text: Seeing what an order contains, use: get_order}
    level: read
    inputs:
      customer_id:
      status:
      placed_since:
      limit: {maximum: 25}
      cursor:
    paging: {argument: cursor, source: next_cursor, more: has_more}
    output:
      orders[].id:
      orders[].status:
      orders[].created_at:
      orders[].total: In cents.

  simulate_exchange:
    operation: quoteExchange
    does: Prices swapping an item of an order for another, and checks the stock.
    not_for:
      - Making the exchange, which only staff can do
      - {text: Collecting the difference, use: charge_customer}
    level: prepare
    accept: {post-not-write: The shop stores no quote and reserves no stock.}
    inputs:
      order_id:
      sku:
      new_sku:
      quantity: {maximum: 10}
    output:
      price_difference: In cents. The customer pays if positive, and is owed if negative.
      in_stock:
      replacement.name:
    errors:
      404: {code: order_not_found, hint: Check the id, use: list_orders}
      422: {code: cannot_exchange, hint: Check the SKUs and quantity, use: get_order}

  cancel_order:
    operation: cancelOrder
    does: Cancels a whole order that has not shipped, and refunds what was paid.
    not_for:
      - {text: Changing one item, use: simulate_exchange}
    level: write
    reversible: false
    approval: always
    inputs:
      order_id:
      reason: {enum: [customer_request, duplicate, out_of_stock]}
      restock: {fixed: true}
    idempotency:
      identity: [order_id] # a second reason does not make a second cancellation
      check: get_order
    output:
      id:
      status:
      refunded: In cents, back to the original payment method.
    errors:
      404: {code: order_not_found, hint: Check the id, use: list_orders}
      409: {code: not_cancellable, hint: It has shipped or is already cancelled}

  charge_customer:
    operation: chargeCustomer
    does: Takes an amount that the customer agreed to from their saved payment method.
    not_for:
      - {text: Working out what an exchange costs, use: simulate_exchange}
      - Giving money back
    level: write
    reversible: false
    approval:
      unless: {amount: {maximum: 2000}}
    limit: {calls: 10, per: 1h} # many small charges must not add up to a large one
    inputs:
      customer_id:
      amount: {maximum: 50000, description: In US cents.}
      currency: {fixed: usd}
      description: {description: Shown on the customer's receipt.}
    idempotency:
      identity: [customer_id, amount] # a reworded retry must not charge again
    output:
      id:
      amount:
      status: A processing charge settles by itself; do not charge again.
    errors:
      402: {code: payment_declined, hint: Ask the customer to update their payment method}
      404: {code: customer_not_found, hint: Take the id from an order, use: get_order}

  send_message:
    operation: sendMessage
    does: Emails plain text to a customer, at the address on their account.
    not_for:
      - Replying in the current conversation
      - Marketing
    level: write
    reversible: false
    approval: never
    limit: {calls: 5, per: 1h}
    inputs:
      customer_id:
      channel: {fixed: email}
      subject:
      text: {maxLength: 2000, sensitive: true}
    output:
      id:
      status: A queued message needs no further action.
    errors:
      404: {code: customer_not_found, hint: Take the id from an order, use: get_order}
