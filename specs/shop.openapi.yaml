openapi: 3.1.0
info:
  title: Shop API
  version: "2.4"
  description: >-
    The back office of an imaginary clothing shop. Amounts are in the smallest unit
    of their currency.
servers:
  - url: http://127.0.0.1:8000
security:
  - staffToken: []

paths:
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      tags: [orders]
      parameters:
        - name: customer_id
          in: query
          schema: {$ref: "#/components/schemas/CustomerId"}
        - name: status
          in: query
          schema: {$ref: "#/components/schemas/OrderStatus"}
        - name: placed_since
          in: query
          description: Only orders placed on or after this day.
          schema: {type: string, format: date}
        - name: warehouse
          in: query
          description: Only orders that this warehouse ships.
          schema: {type: string}
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 200, default: 10}
        - name: cursor
          in: query
          description: The `next_cursor` of the previous page.
          schema: {type: string}
      responses:
        200:
          description: A page of orders, newest first.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Page"
                  - required: [orders]
                    properties:
                      orders:
                        type: array
                        items: {$ref: "#/components/schemas/Order"}
        default: {$ref: "#/components/responses/Problem"}

  /orders/{order_id}:
    parameters:
      - $ref: "#/components/parameters/OrderId"
    get:
      operationId: getOrder
      summary: Get an order
      tags: [orders]
      responses:
        200: {$ref: "#/components/responses/Order"}
        404: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateOrder
      summary: Change the address or notes of an order
      tags: [orders]
      requestBody:
        required: true
        content:
          application/merge-patch+json:
            schema:
              type: object
              properties:
                address: {$ref: "#/components/schemas/Address"}
                staff_notes: {type: [string, "null"]}
      responses:
        200: {$ref: "#/components/responses/Order"}
        404: {$ref: "#/components/responses/Problem"}

  /orders/{order_id}/cancellation:
    parameters:
      - $ref: "#/components/parameters/OrderId"
    post:
      operationId: cancelOrder
      summary: Cancel an order
      tags: [orders]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [reason]
              properties:
                reason:
                  type: string
                  enum: [customer_request, duplicate, out_of_stock, fraud]
                restock: {type: boolean, default: true}
                skip_refund:
                  type: boolean
                  description: Keep the customer's money.
      responses:
        200: {$ref: "#/components/responses/Order"}
        404: {$ref: "#/components/responses/Problem"}
        409: {$ref: "#/components/responses/Problem"}

  /orders/{order_id}/exchange-quotes:
    parameters:
      - $ref: "#/components/parameters/OrderId"
    post:
      operationId: quoteExchange
      summary: Price an exchange without making it
      tags: [exchanges]
      requestBody: {$ref: "#/components/requestBodies/Exchange"}
      responses:
        200: {$ref: "#/components/responses/ExchangeQuote"}
        404: {$ref: "#/components/responses/Problem"}
        422: {$ref: "#/components/responses/Problem"}

  /orders/{order_id}/exchanges:
    parameters:
      - $ref: "#/components/parameters/OrderId"
    post:
      operationId: createExchange
      summary: Exchange an item
      tags: [exchanges]
      requestBody: {$ref: "#/components/requestBodies/Exchange"}
      responses:
        201: {$ref: "#/components/responses/Order"}
        422: {$ref: "#/components/responses/Problem"}

  /orders/{order_id}/holds:
    parameters:
      - $ref: "#/components/parameters/OrderId"
    post:
      operationId: holdOrder
      summary: Keep an order from shipping
      tags: [orders]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [reason]
              properties:
                reason: {$ref: "#/components/schemas/HoldReason"}
      responses:
        201: {$ref: "#/components/responses/Hold"}
        404: {$ref: "#/components/responses/Problem"}
        409: {$ref: "#/components/responses/Problem"}

  /orders/{order_id}/holds/{hold_id}:
    parameters:
      - $ref: "#/components/parameters/OrderId"
      - name: hold_id
        in: path
        required: true
        schema: {type: string, pattern: "^hold_[0-9a-z]+$"}
    delete:
      operationId: releaseHold
      summary: Release a hold
      tags: [orders]
      responses:
        200: {$ref: "#/components/responses/Hold"}
        404: {$ref: "#/components/responses/Problem"}

  /orders/{order_id}/refund-quote:
    parameters:
      - $ref: "#/components/parameters/OrderId"
    get:
      operationId: quoteRefund
      summary: Work out a refund without making it
      tags: [payments]
      parameters:
        - name: sku
          in: query
          description: The item to refund; the whole order when absent.
          schema: {type: string}
      responses:
        200:
          description: What would be refunded.
          content:
            application/json:
              schema:
                type: object
                required: [amount, currency]
                properties:
                  amount: {type: integer}
                  currency: {$ref: "#/components/schemas/Currency"}
        404: {$ref: "#/components/responses/Problem"}
        422: {$ref: "#/components/responses/Problem"}

  /orders/{order_id}/refunds:
    parameters:
      - $ref: "#/components/parameters/OrderId"
    post:
      operationId: refundOrder
      summary: Refund an order
      tags: [payments]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                amount:
                  type: integer
                  minimum: 1
                  description: The whole total when absent.
                currency: {$ref: "#/components/schemas/Currency"}
                note: {type: string, maxLength: 500}
                reference:
                  type: string
                  description: Your own id for the refund. It need not be unique.
      responses:
        201: {$ref: "#/components/responses/Order"}
        404: {$ref: "#/components/responses/Problem"}
        409: {$ref: "#/components/responses/Problem"}

  /customers/{customer_id}:
    parameters:
      - $ref: "#/components/parameters/CustomerId"
    get:
      operationId: getCustomer
      summary: Get a customer
      tags: [customers]
      responses:
        200:
          description: The customer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Customer"}
        404: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteCustomer
      summary: Erase a customer and their orders
      tags: [customers]
      responses:
        204: {description: The customer is gone.}

  /customers/{customer_id}/charges:
    parameters:
      - $ref: "#/components/parameters/CustomerId"
    post:
      operationId: chargeCustomer
      summary: Charge a customer's saved payment method
      tags: [payments]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewCharge"}
      responses:
        201:
          description: The charge.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Charge"}
        402: {$ref: "#/components/responses/Problem"}
        404: {$ref: "#/components/responses/Problem"}

  /customers/{customer_id}/messages:
    parameters:
      - $ref: "#/components/parameters/CustomerId"
    post:
      operationId: sendMessage
      summary: Send a customer a message
      tags: [customers]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewMessage"}
      responses:
        202:
          description: The message, queued for delivery.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Message"}
        404: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    staffToken: {type: http, scheme: bearer}

  parameters:
    OrderId:
      name: order_id
      in: path
      required: true
      schema: {$ref: "#/components/schemas/OrderId"}
    CustomerId:
      name: customer_id
      in: path
      required: true
      schema: {$ref: "#/components/schemas/CustomerId"}

  requestBodies:
    Exchange:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [sku, new_sku]
            properties:
              sku: {type: string, description: The item to take back.}
              new_sku: {type: string, description: The item to send instead.}
              quantity: {type: integer, minimum: 1, default: 1}
              waive_difference:
                type: boolean
                description: Give the dearer item at the old price.

  responses:
    Order:
      description: The order.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Order"}
    Hold:
      description: The hold.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Hold"}
    ExchangeQuote:
      description: What the exchange would cost.
      content:
        application/json:
          schema:
            type: object
            required: [price_difference, currency, in_stock]
            properties:
              price_difference: {type: integer}
              currency: {$ref: "#/components/schemas/Currency"}
              in_stock: {type: boolean}
              returned: {$ref: "#/components/schemas/Item"}
              replacement: {$ref: "#/components/schemas/Item"}
    Problem:
      description: The request was refused.
      content:
        application/problem+json:
          schema:
            type: object
            properties:
              title: {type: string}
              status: {type: integer}
              detail: {type: string}

  schemas:
    OrderId: {type: string, pattern: "^ord_[0-9a-z]+$"}
    CustomerId: {type: string, pattern: "^cus_[0-9a-z]+$"}
    Currency: {type: string, enum: [usd, eur, brl]}
    OrderStatus:
      type: string
      enum: [pending, paid, shipped, delivered, cancelled]
    HoldReason:
      type: string
      enum: [customer_request, address_check, fraud]

    Record:
      type: object
      required: [id, created_at]
      properties:
        id: {type: string, readOnly: true}
        created_at: {type: string, format: date-time, readOnly: true}
        revision: {type: integer, readOnly: true}
        metadata:
          type: object
          additionalProperties: {type: string}

    Page:
      type: object
      required: [has_more]
      properties:
        has_more: {type: boolean}
        next_cursor: {type: [string, "null"]}

    Address:
      type: object
      required: [street, city, country]
      properties:
        street: {type: string}
        city: {type: string}
        postal_code: {type: string}
        country: {type: string, pattern: "^[A-Z]{2}$"}
        door_code: {type: [string, "null"]}
        latitude: {type: number}
        longitude: {type: number}

    Customer:
      allOf:
        - $ref: "#/components/schemas/Record"
        - type: object
          required: [email]
          properties:
            email: {type: string, format: email}
            phone: {type: string}
            locale: {type: string}
            lifetime_value: {type: integer}
            marketing_segments:
              type: array
              items: {type: string}
            payment: {$ref: "#/components/schemas/Payment"}

    Item:
      type: object
      required: [sku, name, quantity, unit_price]
      properties:
        sku: {type: string}
        name: {type: string}
        quantity: {type: integer}
        unit_price: {type: integer}
        unit_cost: {type: integer, description: What the shop paid its supplier.}
        tax_code: {type: string}
        weight_grams: {type: integer}
        shelf: {type: string}
        description_html: {type: string}
        images:
          type: array
          items: {type: string, format: uri}

    Payment:
      oneOf:
        - $ref: "#/components/schemas/Card"
        - $ref: "#/components/schemas/BankTransfer"
      discriminator:
        propertyName: method
        mapping:
          card: "#/components/schemas/Card"
          bank_transfer: "#/components/schemas/BankTransfer"
    Card:
      type: object
      required: [method, brand, last4]
      properties:
        method: {type: string, const: card}
        brand: {type: string}
        last4: {type: string}
        expires: {type: string}
        processor_token: {type: string}
    BankTransfer:
      type: object
      required: [method, iban]
      properties:
        method: {type: string, const: bank_transfer}
        iban: {type: string}
        mandate: {type: string}

    Hold:
      type: object
      required: [id, reason]
      properties:
        id: {type: string}
        reason: {$ref: "#/components/schemas/HoldReason"}

    Refund:
      type: object
      required: [amount, reference]
      properties:
        amount: {type: integer}
        reference: {type: [string, "null"]}

    Order:
      allOf:
        - $ref: "#/components/schemas/Record"
        - type: object
          required: [status, customer, items, total, refunded, currency, address]
          properties:
            status: {$ref: "#/components/schemas/OrderStatus"}
            customer: {$ref: "#/components/schemas/Customer"}
            items:
              type: array
              items: {$ref: "#/components/schemas/Item"}
            total: {type: integer}
            refunded: {type: integer}
            refunds:
              type: array
              items: {$ref: "#/components/schemas/Refund"}
            holds:
              type: array
              items: {$ref: "#/components/schemas/Hold"}
            currency: {$ref: "#/components/schemas/Currency"}
            address: {$ref: "#/components/schemas/Address"}
            payment: {$ref: "#/components/schemas/Payment"}
            warehouse: {type: string}
            staff_notes: {type: [string, "null"]}
            risk:
              type: object
              properties:
                score: {type: number}
                signals:
                  type: array
                  items: {type: string}
            events:
              type: array
              items:
                type: object
                properties:
                  type: {type: string}
                  at: {type: string, format: date-time}
                  source: {type: string}

    NewCharge:
      type: object
      required: [amount, currency]
      properties:
        amount: {type: integer, minimum: 1}
        currency: {$ref: "#/components/schemas/Currency"}
        description: {type: string, maxLength: 200}
        skip_fraud_checks: {type: boolean}
    Charge:
      allOf:
        - $ref: "#/components/schemas/Record"
        - $ref: "#/components/schemas/NewCharge"
        - type: object
          required: [status]
          properties:
            status: {type: string, enum: [succeeded, processing]}
            processor_fee: {type: integer}
            customer: {$ref: "#/components/schemas/Customer"}

    NewMessage:
      type: object
      required: [channel, text]
      properties:
        channel: {type: string, enum: [email, sms]}
        subject: {type: string, maxLength: 120}
        text: {type: string, minLength: 1}
        bcc:
          type: array
          items: {type: string, format: email}
    Message:
      allOf:
        - $ref: "#/components/schemas/Record"
        - $ref: "#/components/schemas/NewMessage"
        - type: object
          required: [status]
          properties:
            status: {type: string, enum: [queued, sent]}
            customer: {$ref: "#/components/schemas/Customer"}
