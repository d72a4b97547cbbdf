package com.example.tienda.cliente;

import jakarta.validation.constraints.Email;
import jakarta.validation.constraints.NotBlank;

public record ClienteDto(Long id, @NotBlank String nombre, @NotBlank @Email String correo) {}
