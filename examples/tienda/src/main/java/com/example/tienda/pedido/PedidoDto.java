package com.example.tienda.pedido;

import com.example.tienda.cliente.Cliente;
import jakarta.validation.constraints.NotEmpty;
import java.math.BigDecimal;
import java.util.List;

public record PedidoDto(
    Long id,
    Cliente cliente,
    @NotEmpty List<Long> productos,
    BigDecimal total) {}
