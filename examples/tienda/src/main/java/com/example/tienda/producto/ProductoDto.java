package com.example.tienda.producto;

import jakarta.validation.constraints.NotBlank;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import java.math.BigDecimal;

public record ProductoDto(Long id, @NotBlank String nombre, @NotNull @Positive BigDecimal precio) {}
