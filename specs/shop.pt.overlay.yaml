# A loja para um modelo que lê português. `language` traduz as frases fixas; o resto
# vem daqui. Os nomes dos campos de saída e os códigos embutidos não mudam.
#
# Com context={"customer_id": ...}, só se alcança esse cliente. Sem isso, o agente
# trabalha para a equipe: alcança todos os clientes e não pode reembolsar.
toolcharter: 3
package: loja_tools
spec: shop.openapi.yaml
out: ../build
language: pt
auth: {type: bearer, env: SHOP_TOKEN}
headers: {Accept-Language: pt} # para que a loja explique suas recusas em português

defaults:
  spec_descriptions: false # as da especificação estão em inglês
  lookups:
    pedido: {operation: getOrder, with: {order_id: args.pedido}}

tools:
  consultar_pedido:
    operation: getOrder
    does: Devolve a situação, os itens e o valor de um pedido.
    not_for:
      - {text: Encontrar os pedidos de um cliente, use: listar_pedidos}
    level: read
    rules:
      pedido_inexistente:
        require: "!has(context.customer_id) || response.customer.id == context.customer_id"
        says: Este cliente não tem esse pedido.
        use: listar_pedidos
    inputs:
      order_id: &pedido {name: pedido, description: O identificador do pedido.}
    output:
      id:
      status: Só é possível cancelar antes do envio.
      customer.id:
      items[].sku:
      items[].quantity:
      total: Em centavos.
    errors:
      404: &sem_pedido {code: pedido_inexistente, hint: Confira o identificador, use: listar_pedidos}
    examples:
      - name: pedido de outro cliente
        arguments: {pedido: ord_1}
        context: &cliente_1 {customer_id: cus_1}
        given: {response: {customer: {id: cus_2}}}
        expect: pedido_inexistente

  listar_pedidos:
    operation: listOrders
    does: Encontra pedidos por cliente ou data, do mais novo ao mais antigo.
    not_for:
      - {text: Ver o conteúdo de um pedido, use: consultar_pedido}
    level: read
    rules:
      outro_cliente: &conta_propria
        require: "!has(context.customer_id) || args.?cliente.orValue('') == context.customer_id"
        says: Informe o identificador deste cliente, {context.?customer_id}.
    inputs:
      customer_id: &cliente {name: cliente, description: O identificador do cliente.}
      placed_since: {name: desde, description: Só os pedidos feitos a partir deste dia.}
      limit: {name: limite, maximum: 25}
      cursor: {description: Indica a próxima página.}
    paging: {argument: cursor, source: next_cursor, more: has_more}
    output:
      orders[].id:
      orders[].status:
      orders[].total: Em centavos.
    examples:
      - {name: pedidos de todos, context: *cliente_1, expect: outro_cliente}

  simular_troca:
    operation: quoteExchange
    does: Calcula o preço de trocar um item de um pedido por outro e confere o estoque.
    not_for:
      - Fazer a troca, o que cabe só à equipe
      - {text: Cobrar a diferença, use: cobrar_cliente}
    level: prepare
    accept: {post-not-write: A loja não guarda a simulação nem reserva estoque.}
    rules:
      pedido_inexistente: &pedido_proprio
        require: "!has(context.customer_id) || pedido.customer.id == context.customer_id"
        says: Este cliente não tem esse pedido.
        use: listar_pedidos
    inputs:
      order_id: *pedido
      sku: {description: O item a devolver.}
      new_sku: {name: novo_sku, description: O item a enviar no lugar.}
      quantity: {name: quantidade, maximum: 10}
    output:
      price_difference: Em centavos. Se positiva, o cliente paga; se negativa, recebe.
      in_stock:
    errors:
      404: *sem_pedido
      422: {code: troca_impossivel, hint: Confira os itens e a quantidade, use: consultar_pedido}
    examples:
      - &pedido_alheio
        name: pedido de outro cliente
        arguments: {pedido: ord_1, sku: TEE-M, novo_sku: TEE-L}
        context: *cliente_1
        given: {pedido: {customer: {id: cus_2}}}
        expect: pedido_inexistente

  cancelar_pedido:
    operation: cancelOrder
    does: Cancela, por vontade do cliente, um pedido ainda não enviado e devolve o que foi pago.
    not_for:
      - {text: Mudar um único item, use: simular_troca}
    level: write
    reversible: false
    lock: args.pedido
    rules:
      pedido_inexistente: *pedido_proprio
    approval:
      summary: Cancelar {args.pedido} de {pedido.customer.email}, de {pedido.total} centavos
    inputs:
      order_id: *pedido
      reason: {fixed: customer_request}
    idempotency: {repeatable: false, check: consultar_pedido}
    output:
      id:
      refunded: Em centavos, na forma de pagamento original.
    errors:
      404: *sem_pedido
      409: {code: cancelamento_impossivel, hint: Já foi enviado ou cancelado}
    examples:
      - {<<: *pedido_alheio, arguments: {pedido: ord_1}}

  cobrar_cliente:
    operation: chargeCustomer
    does: Cobra, na forma de pagamento cadastrada, um valor que o cliente aceitou.
    not_for:
      - {text: Calcular o preço de uma troca, use: simular_troca}
      - {text: Devolver dinheiro, use: reembolsar_pedido}
    level: write
    reversible: false
    rules:
      outro_cliente: *conta_propria
    approval:
      unless: {valor: {maximum: 2000}}
    limit: {calls: 10, per: 1h}
    inputs:
      customer_id: *cliente
      amount: {name: valor, maximum: 50000, description: Em centavos de dólar.}
      currency: {fixed: usd}
      description: {name: descricao, description: Aparece no recibo do cliente.}
    idempotency:
      identity: [cliente, valor]
    output:
      id:
      amount:
      status: Uma cobrança em andamento se conclui sozinha; não cobre de novo.
    errors:
      402: {code: pagamento_recusado, hint: Peça ao cliente que atualize a forma de pagamento}
      404: &sem_cliente {code: cliente_inexistente, hint: Pegue o identificador em um pedido, use: consultar_pedido}
    examples:
      - {name: cartão de outro cliente, arguments: {cliente: cus_2, valor: 900}, context: *cliente_1, expect: outro_cliente}

  enviar_mensagem:
    operation: sendMessage
    does: Envia um texto simples ao endereço eletrônico de um cliente.
    not_for:
      - Responder na conversa atual
      - Publicidade
    level: write
    reversible: false
    rules:
      outro_cliente: *conta_propria
    approval: never
    limit: {calls: 5, per: 1h}
    inputs:
      customer_id: *cliente
      channel: {fixed: email}
      subject: {name: assunto}
      text: {name: texto, maxLength: 2000, sensitive: true}
    output:
      id:
      status: Uma mensagem na fila não exige mais nada.
    errors:
      404: *sem_cliente
    examples:
      - {name: para outro cliente, arguments: {cliente: cus_2, texto: Olá}, context: *cliente_1, expect: outro_cliente}

  calcular_reembolso:
    operation: quoteRefund
    does: Calcula quanto se pode devolver de um pedido, ou de um de seus itens.
    not_for:
      - {text: Pagar o reembolso, use: reembolsar_pedido}
    level: prepare
    rules:
      pedido_inexistente: &pedido_do_cliente
        require: has(context.customer_id) && pedido.customer.id == context.customer_id
        says: Este cliente não tem esse pedido.
        use: listar_pedidos
    inputs:
      order_id: *pedido
      sku: {description: "O item a reembolsar; se ausente, o pedido inteiro."}
    output:
      amount: Em centavos.
    errors:
      404: *sem_pedido
      422: {code: item_inexistente, hint: Confira o item, use: consultar_pedido}
    examples:
      - {<<: *pedido_alheio, arguments: {pedido: ord_1}}

  reembolsar_pedido:
    operation: refundOrder
    does: Devolve ao cliente o dinheiro de um pedido pago.
    not_for:
      - {text: Impedir um envio, use: cancelar_pedido}
    level: write
    reversible: false
    after: {tool: calcular_reembolso, same: [pedido], within: 15m}
    lock: args.pedido
    rules:
      pedido_inexistente: *pedido_do_cliente
      sem_pagamento:
        require: pedido.status in ['paid', 'shipped', 'delivered']
        says: O pedido não foi pago ou foi cancelado, então não há o que devolver.
      acima_do_pago:
        require: args.valor <= pedido.total - pedido.refunded
        says: Restam no máximo {pedido.total - pedido.refunded} centavos a devolver.
      diferente_do_calculado:
        require: args.valor == prepared.data.amount
        says: Devolva o valor que foi calculado.
        use: calcular_reembolso
    approval:
      unless: args.valor <= 2000
      summary: Devolver {args.valor} de {pedido.total} centavos a {pedido.customer.email}
    limit: {total: args.valor, maximum: 500000, per: 1d, by: everyone}
    inputs:
      order_id: *pedido
      amount: {name: valor, required: true, description: Em centavos.}
      currency: {value: pedido.currency}
    output:
      id:
      restante: {value: pedido.total - pedido.refunded - args.valor, means: Em centavos.}
    errors:
      404: *sem_pedido
    examples:
      - &reembolso
        name: mais do que foi pago
        arguments: {pedido: ord_1, valor: 4301}
        context: *cliente_1
        given: &calculado
          pedido: {customer: {id: cus_1}, status: paid, total: 4300, refunded: 0}
          prepared: {data: {amount: 1800}}
        expect: acima_do_pago
      - {<<: *reembolso, name: outro valor, arguments: {pedido: ord_1, valor: 1900}, expect: diferente_do_calculado}
      - {<<: *reembolso, name: pedido de outro cliente, context: {customer_id: cus_2}, expect: pedido_inexistente}
      - <<: *reembolso
        name: pedido que não foi pago
        given: {<<: *calculado, pedido: {customer: {id: cus_1}, status: pending}}
        expect: sem_pagamento
