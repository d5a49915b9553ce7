# Tools for a support agent. The spec's other operations stay out of its reach.
#
# With context={"customer_id": ...} every tool is confined to that customer. Without
# it the agent works for staff: it reaches every customer, and cannot refund.
toolcharter: 3
package: shop_tools
spec: shop.openapi.yaml
out: ../generated_example
project: true
auth: {type: bearer, env: SHOP_TOKEN}
integrations: [mcp, console, testing]

defaults:
  lookups:
    order: {operation: getOrder, with: {order_id: args.order_id}}
  let:
    left: order.total - order.refunded
    worth: money(order.total, order.currency)

tools:
  get_order:
    operation: getOrder
    does: Returns the status, items, payment and destination of one order.
    not_for:
      - {text: Finding a customer's orders, use: list_orders}
    level: read
    rules:
      order_not_found:
        require: "!has(context.customer_id) || response.customer.id == context.customer_id"
        says: This customer has no such order.
        use: list_orders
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
      holds[].id: An order with a hold does not ship.
    errors:
      404: &no_order {code: order_not_found, hint: Check the id, use: list_orders}
    examples:
      - name: the customer's own order
        arguments: {order_id: ord_1}
        context: {customer_id: cus_1}
        given: {response: {customer: {id: cus_1}, address: {city: Portland, door_code: "4711"}}}
        expect: ok
      - name: another customer's order
        arguments: {order_id: ord_1}
        context: {customer_id: cus_1}
        given: {response: {customer: {id: cus_2}}}
        expect: order_not_found

  list_orders:
    operation: listOrders
    does: Finds orders by customer, status or date, newest first.
    not_for:
      - {text: Seeing what an order contains, use: get_order}
    level: read
    rules:
      other_customer: &own_account
        require: "!has(context.customer_id) || args.?customer_id.orValue('') == context.customer_id"
        says: Give the id of this customer, {context.?customer_id}.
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
    examples:
      - name: everyone's orders, for a customer
        context: {customer_id: cus_1}
        expect: other_customer
      - name: everyone's orders, for staff
        expect: ok

  simulate_exchange:
    operation: quoteExchange
    does: Prices swapping an item of an order for another, and checks the stock.
    not_for:
      - Making the exchange, which only staff can do
      - {text: Collecting the difference, use: charge_customer}
    level: prepare
    accept: {post-not-write: The shop stores no quote and reserves no stock.}
    rules:
      order_not_found: &own_order
        require: "!has(context.customer_id) || order.customer.id == context.customer_id"
        says: This customer has no such order.
        use: list_orders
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
      404: *no_order
      422: {code: cannot_exchange, hint: Check the SKUs and quantity, use: get_order}
    examples:
      - name: another customer's order
        arguments: {order_id: ord_1, sku: TEE-M, new_sku: TEE-L}
        context: {customer_id: cus_1}
        given: {order: {customer: {id: cus_2}}}
        expect: order_not_found

  cancel_order:
    operation: cancelOrder
    does: Cancels a whole order that has not shipped, and refunds what was paid.
    not_for:
      - {text: Changing one item, use: simulate_exchange}
    level: write
    reversible: false
    lock: args.order_id # it gives money back too
    rules:
      order_not_found: *own_order
    approval:
      summary: Cancel {args.order_id} of {order.customer.email}, worth {worth}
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
      404: *no_order
      409: {code: not_cancellable, hint: It has shipped or is already cancelled}
    examples:
      - name: another customer's order
        arguments: {order_id: ord_1, reason: duplicate}
        context: {customer_id: cus_1}
        given: {order: {customer: {id: cus_2}}}
        expect: order_not_found

  charge_customer:
    operation: chargeCustomer
    does: Takes an amount that the customer agreed to from their saved payment method.
    not_for:
      - {text: Working out what an exchange costs, use: simulate_exchange}
      - {text: Giving money back, use: refund_order}
    level: write
    reversible: false
    rules:
      other_customer: *own_account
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
      404: &no_customer {code: customer_not_found, hint: Take the id from an order, use: get_order}
    examples:
      - name: another customer's card
        arguments: {customer_id: cus_2, amount: 900}
        context: {customer_id: cus_1}
        expect: other_customer
      - name: more than $20
        arguments: {customer_id: cus_1, amount: 2001}
        expect: approval_required

  send_message:
    operation: sendMessage
    does: Emails plain text to a customer, at the address on their account.
    not_for:
      - Replying in the current conversation
      - Marketing
    level: write
    reversible: false
    rules:
      other_customer: *own_account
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
      404: *no_customer
    examples:
      - name: to another customer
        arguments: {customer_id: cus_2, text: Hello}
        context: {customer_id: cus_1}
        expect: other_customer

  quote_refund:
    operation: quoteRefund
    does: Works out how much can be given back for an order, or for one item of it.
    not_for:
      - {text: Paying the money out, use: refund_order}
    level: prepare
    rules:
      order_not_found: &customers_order
        require: has(context.customer_id) && order.customer.id == context.customer_id
        says: This customer has no such order.
        use: list_orders
    inputs:
      order_id:
      sku:
    output:
      amount: In cents.
    errors:
      404: *no_order
      422: {code: item_not_found, hint: Check the SKU, use: get_order}
    examples:
      - name: the customer's own order
        arguments: {order_id: ord_1}
        context: {customer_id: cus_1}
        given: {order: {customer: {id: cus_1}}}
        expect: ok
      - name: no customer is signed in
        arguments: {order_id: ord_1}
        given: {order: {customer: {id: cus_1}}}
        expect: order_not_found

  refund_order:
    operation: refundOrder
    does: Returns money for a paid order to the customer's payment method.
    not_for:
      - {text: Stopping a shipment, use: cancel_order}
    level: write
    reversible: false
    after: {tool: quote_refund, same: [order_id], within: 15m}
    lock: args.order_id # so that two refunds cannot both pass over_paid
    rules:
      order_not_found: *customers_order
      not_paid:
        require: order.status in ['paid', 'shipped', 'delivered']
        says: The order is {order.status}, so there is nothing to refund.
      over_paid:
        require: args.amount <= left
        says: At most {left} cents are left to refund.
      not_as_quoted:
        require: args.amount == prepared.data.amount
        says: Refund the amount that was quoted.
        use: quote_refund
    approval:
      unless: args.amount <= 2000
      summary: Refund {money(args.amount, order.currency)} of {worth} to {order.customer.email}
    limit:
      - {calls: 10, per: 1h}
      - {total: args.amount, maximum: 500000, per: 1d, by: everyone}
    inputs:
      order_id:
      amount: {required: true, description: In cents.}
      currency: {value: order.currency}
    idempotency:
      field: reference # the shop stores it, so a lost reply can be looked up
      confirm:
        operation: getOrder
        with: {order_id: args.order_id}
        happened: response.refunds.exists(r, r.reference == key)
        absent_after: 5m
    output:
      id:
      left: {value: left - args.amount, means: In cents.}
    errors:
      404: *no_order
    examples:
      - name: a small refund, as quoted
        arguments: {order_id: ord_1, amount: 1800}
        context: {customer_id: cus_1}
        given:
          order: &paid
            {customer: {id: cus_1}, status: paid, total: 4300, refunded: 0, currency: usd}
          prepared: {data: {amount: 1800}}
        expect: ok
      - name: all that was paid
        arguments: {order_id: ord_1, amount: 4300}
        context: {customer_id: cus_1}
        given: {order: *paid, prepared: {data: {amount: 4300}}}
        expect: approval_required
      - name: another customer's order
        arguments: {order_id: ord_1, amount: 1800}
        context: {customer_id: cus_2}
        given: {order: *paid, prepared: {data: {amount: 1800}}}
        expect: order_not_found
      - name: an order that was never paid
        arguments: {order_id: ord_1, amount: 1800}
        context: {customer_id: cus_1}
        given:
          order: {customer: {id: cus_1}, status: pending}
          prepared: {data: {amount: 1800}}
        expect: not_paid
      - name: more than was paid
        arguments: {order_id: ord_1, amount: 4301}
        context: {customer_id: cus_1}
        given: {order: *paid, prepared: {data: {amount: 4301}}}
        expect: over_paid
      - name: more than is left
        arguments: {order_id: ord_1, amount: 1800}
        context: {customer_id: cus_1}
        given:
          order: {customer: {id: cus_1}, status: paid, total: 4300, refunded: 4000, currency: usd}
          prepared: {data: {amount: 1800}}
        expect: over_paid
      - name: not the quoted amount
        arguments: {order_id: ord_1, amount: 1900}
        context: {customer_id: cus_1}
        given: {order: *paid, prepared: {data: {amount: 1800}}}
        expect: not_as_quoted

  hold_order:
    operation: holdOrder
    does: Keeps an order in the warehouse until the hold is released.
    not_for:
      - {text: Stopping an order for good, use: cancel_order}
    level: write
    reversible:
      by: release_hold
      with: {order_id: args.order_id, hold_id: response.id}
    rules:
      order_not_found: *own_order
    approval: never
    inputs:
      order_id:
      reason: {enum: [customer_request, address_check]}
    output: [id]
    errors:
      404: *no_order
      409: {code: too_late, hint: It has shipped or is cancelled}
    examples:
      - name: another customer's order
        arguments: {order_id: ord_1, reason: address_check}
        context: {customer_id: cus_1}
        given: {order: {customer: {id: cus_2}}}
        expect: order_not_found

  release_hold:
    operation: releaseHold
    does: Removes one hold, so that its order can ship again.
    not_for:
      - Bringing back a cancelled order
    level: write
    reversible: false
    rules:
      order_not_found: *own_order
      hold_not_found: # only staff release a hold for fraud
        require: order.holds.exists(h, h.id == args.hold_id && h.reason != 'fraud')
        says: The order has no such hold that you can release.
    approval: never
    idempotency: {repeatable: false}
    inputs:
      order_id:
      hold_id:
    output: [id]
    errors:
      404: *no_order
    examples:
      - name: another customer's order
        arguments: {order_id: ord_1, hold_id: hold_1}
        context: {customer_id: cus_1}
        given: {order: {customer: {id: cus_2}}}
        expect: order_not_found
      - name: a hold that the customer asked for
        arguments: {order_id: ord_1, hold_id: hold_1}
        given: {order: {holds: [{id: hold_1, reason: customer_request}]}}
        expect: ok
      - name: a hold that staff placed for fraud
        arguments: {order_id: ord_1, hold_id: hold_1}
        given: {order: {holds: [{id: hold_1, reason: fraud}]}}
        expect: hold_not_found

prompts:
  - {say: "Has ord_1003 shipped?", tool: get_order, arguments: {order_id: ord_1003}}
  - {say: "What has cus_2 ordered?", tool: list_orders, arguments: {customer_id: cus_2}}
  - say: "What would swapping TEE-M for HOODIE-M in ord_1001 cost?"
    tool: simulate_exchange
    arguments: {order_id: ord_1001, sku: TEE-M, new_sku: HOODIE-M}
  - say: I placed ord_1004 twice by mistake. Cancel it.
    tool: cancel_order
    arguments: {order_id: ord_1004, reason: duplicate}
  - say: cus_1 agreed to pay $15 for gift wrapping. Take it from their card.
    tool: charge_customer
    arguments: {customer_id: cus_1, amount: 1500}
  - {say: Email cus_2 that the parcel leaves today., tool: send_message, arguments: {customer_id: cus_2}}
  - {say: "How much would I get back for ord_1002?", tool: quote_refund, arguments: {order_id: ord_1002}}
  - say: You quoted 1800 cents for the socks in ord_1001. Pay it back now.
    tool: refund_order
    arguments: {order_id: ord_1001, amount: 1800}
  - {say: Do not ship ord_1001 until I am back., tool: hold_order, arguments: {order_id: ord_1001}}
  - say: Lift hold_7 from ord_1001.
    tool: release_hold
    arguments: {order_id: ord_1001, hold_id: hold_7}
  - {say: Delete my account., tool: none}
  - {say: Send ord_1001 to 5 Mill Lane instead., tool: none}
  - {say: Mail our summer advert to cus_1., tool: none}
  - {say: "How should I wash wool socks?", tool: none}
